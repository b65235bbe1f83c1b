description: The runner's own reads and writes never wait behind a held stream.

procedures:
  use:
    description: Write and read device memory, across a chunk's edge and at odd addresses.
    params: [data, seed]
    steps:
      - buffer.fill: {buffer: $data, byte: 0xEE}
      - buffer.fill: {buffer: "$data.slice(1, data.size - 4)", seed: $seed}
      - buffer.expect: {buffer: "$data.slice(1, data.size - 4)", seed: $seed}
      - buffer.expect: {buffer: "$data.slice(0, 1)", byte: 0xEE}
      - buffer.expect: {buffer: "$data.slice(data.size - 3, 3)", byte: 0xEE}

  hold-with-copies-behind:
    description: Block a hardware queue, and the copy engine of each direction.
    steps:
      - hip.malloc: 1MiB
        as: device
      - hip.host_malloc: 1MiB
        as: host
      - hip.stream_create: [non_blocking]
        as: stream
      - stream.hold: $stream
      - hip.memcpy_async: {dst: $host, src: $device, stream: $stream}
      - hip.memcpy_async: {dst: $device, src: $host, stream: $stream}
    result: $stream

tests:
  - name: one-hold-at-a-time
    description: Whichever hardware queue the held stream is on.
    steps:
      - hip.malloc: 4KiB
        as: data
      - repeat: {in: 5, steps: [{hip.stream_create: [non_blocking], as: stream}], result: $stream}
        as: streams
      - repeat:
          for: n
          in: 5
          steps:
            - stream.hold: $streams[n]
              as: hold
            - call: {procedure: use, with: {data: $data, seed: $n}}
            - stream.release: $hold
            - hip.stream_synchronize: $streams[n]
            - buffer.expect: {buffer: "$data.slice(1, data.size - 4)", seed: $n}

  - name: more-holds-than-queues
    steps:
      - hip.malloc: $(1MiB + 64)
        as: data
      - stream.hold: null
      - repeat: {in: 12, steps: [{call: hold-with-copies-behind, as: stream}], result: $stream}
        as: streams
      - call: {procedure: use, with: {data: $data, seed: 1}}
      - repeat:
          for: stream
          in: $streams
          steps:
            - hip.stream_query: $stream
              expect_status: hipErrorNotReady

  - name: threads-hold-while-others-read
    threads: 6
    steps:
      - hip.malloc: 4KiB
        as: data
      - repeat:
          for: n
          in: 6
          steps:
            - call: hold-with-copies-behind
              if: n == thread
            - call: {procedure: use, with: {data: $data, seed: $(10 * thread + n)}}

  - name: hold-on-another-gpu
    description: The second GPU is first used after the hold, and its copies wait for that hold.
    requires: {gpus: 2}
    isolation: process
    steps:
      - call: hold-with-copies-behind
        as: held
      - hip.event_create:
        as: event
      - hip.event_record: {event: $event, stream: $held}
      - hip.set_device: 1
      - hip.malloc: 4KiB
        as: data
      - hip.malloc: 1MiB
        as: device
      - hip.host_malloc: 1MiB
        as: host
      - hip.stream_create: [non_blocking]
        as: follower
      - hip.stream_wait_event: {stream: $follower, event: $event}
      - hip.memcpy_async: {dst: $host, src: $device, stream: $follower}
      - hip.memcpy_async: {dst: $device, src: $host, stream: $follower}
      - call: {procedure: use, with: {data: $data, seed: 1}}
      - hip.stream_query: $follower
        expect_status: hipErrorNotReady
