description: The kernels that fill and check leave a plan's holds, captures and last error alone.

procedures:
  use:
    params: [data]
    steps:
      - buffer.fill: {buffer: $data, pattern: address}
      - buffer.invert: {buffer: $data, pattern: address}
      - buffer.expect: {buffer: $data, pattern: address, inverted: true}

tests:
  - name: loaded-during-a-capture-and-after-an-error
    isolation: process
    steps:
      - {hip.malloc: 4KiB, as: data}
      - {hip.stream_create: {}, as: stream}
      - hip.stream_begin_capture: {stream: $stream, mode: global}
      - {hip.device_get_attribute: 9999, expect_status: hipErrorInvalidValue}
      - buffer.fill: {buffer: $data, seed: 1, by: gpu}
      - buffer.expect: {buffer: $data, seed: 1, by: gpu}
      - {hip.get_last_error: , expect_status: hipErrorInvalidValue}
      - {hip.stream_end_capture: $stream, as: graph}
      - {hip.graph_get_nodes: $graph, as: nodes}
      - assert: nodes == []
      - buffer.expect: {buffer: $data, seed: 1, by: cpu}

  - name: behind-holds
    description: Before the kernels are loaded, and after.
    isolation: process
    steps:
      - {hip.malloc: 4KiB, as: data}
      - repeat:
          for: turn
          in: 2
          steps:
            - repeat: {in: 6, steps: [{hip.stream_create: [non_blocking], as: s}], result: $s}
              as: streams
            - repeat: {for: s, in: $streams, steps: [{stream.hold: $s, as: h}], result: $h}
              as: holds
            - call: {procedure: use, with: {data: $data}}
            - buffer.expect: {buffer: $data, pattern: address, inverted: true, by: gpu}
              if: turn == 1
            - {hip.stream_query: "$streams[0]", expect_status: hipErrorNotReady}
            - repeat: {for: h, in: $holds, steps: [{stream.release: $h}]}
            - hip.device_synchronize:
            - call: {procedure: use, with: {data: $data}}

  - name: threads-share-the-kernels
    threads: 4
    steps:
      - {hip.malloc: 33000, as: data}
      - repeat:
          for: n
          in: 4
          steps:
            - buffer.fill: {buffer: $data, pattern: random, round: $(10 * thread + n)}
            - buffer.expect: {buffer: $data, pattern: random, round: $(10 * thread + n)}

  - name: a-real-alias-is-named
    description: Two ranges of addresses are mapped to the same memory.
    xfail: {reason: it is planted, match: "2,097,152"}
    steps:
      - {hip.mem_create: 2MiB, as: physical}
      - {hip.mem_address_reserve: 4MiB, as: data}
      - hip.mem_map: {buffer: "$data.slice(0, 2MiB)", handle: $physical}
      - hip.mem_map: {buffer: "$data.slice(2MiB, 2MiB)", handle: $physical}
      - hip.mem_set_access: $data.slice(0, 2MiB)
      - hip.mem_set_access: $data.slice(2MiB, 2MiB)
      - buffer.fill: {buffer: $data, pattern: address}
      - buffer.expect: {buffer: $data, pattern: address}

  - name: past-4-gib
    skip: {if: machine.backend == 'emulated', reason: it would take minutes}
    xfail:
      reason: it is planted
      match: >-
        2 of 5,368,709,125 bytes wrong; first at offset 4,294,967,301: 0x01, wanted 0x00;
        next at 5,368,709,124; in 64-bit words, bits 32,40 read 1 for 0
    steps:
      - {hip.malloc: $(5GiB + 5), as: data}
      - buffer.fill: {buffer: $data, seed: 1}
      - buffer.expect: {buffer: "$data.slice(0, 300MiB)", seed: 1, by: cpu}
      - buffer.expect: {buffer: $data, seed: 1}
      - buffer.fill: {buffer: $data, pattern: address}
      - {buffer.read: {buffer: $data, index: $(5GiB // 8 - 1), type: uint64}, as: last}
      - assert: last == 5GiB - 8
      - buffer.fill: {buffer: $data, byte: 0}
      - buffer.fill: {buffer: "$data.slice(4GiB + 5, 1)", byte: 1}
      - buffer.fill: {buffer: "$data.slice(5GiB + 4, 1)", byte: 1}
      - buffer.expect: {buffer: $data, byte: 0}
