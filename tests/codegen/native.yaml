# test_native.py finds lines by their comments.
name: native
procedures:
  copied:
    params: [dst, src, stream]
    steps:
      - hip.memcpy_3d_async:
          params: {dst_ptr: {ptr: $dst, pitch: 64, ysize: 1}, src_ptr: {ptr: $src, pitch: 64, ysize: 1}, extent: 64}
          stream: $stream
      - hip.stream_synchronize: $stream

tests:
  - name: does-the-work
    matrix: &both {native: [false, true]}
    steps:
      - {hip.malloc_pitch: {width: 64, height: 1}, as: rows}
      - {hip.host_malloc: 64, as: seen}
      - {buffer.alloc: {size: 64, kind: registered}, as: out}
      - repeat:
          for: n
          in: [3, 1, 4]
          native: $native
          steps:
            - {hip.mem_pool_create: {max_size: 64MiB}, as: pool}
            - repeat:
                in: 2
                steps: [{hip.malloc_from_pool_async: {size: 64, pool: $pool, stream: per_thread}, as: block}]
                result: $block
              as: blocks
            - {hip.mem_pool_get_attribute: {pool: $pool, attribute: used_mem_current}, as: used}
            - {hip.pointer_get_attributes: $seen, as: found}
            - assert: [used >= 128, found.type == 'host']
            - kernel.run: {builtin: fill, args: ["$blocks[1]", $n, 16], stream: per_thread}
            - call: {procedure: copied, with: {dst: $seen, src: "$blocks[1]", stream: per_thread}}
            - buffer.expect: {buffer: $seen, value: $n}
            - kernel.run:
                source: 'extern "C" __global__ void add(int* to, int n) { *to += n; }'
                name: add
                grid: 1
                block: 1
                args: [$out, $n]
            - hip.memset_2d: {buffer: $rows.buffer, pitch: $rows.pitch, byte: $n, width: 64, height: 1}
            - repeat: {for: block, in: $blocks, steps: [hip.free_async: {buffer: $block, stream: null}]}
            - hip.device_synchronize:
            - hip.mem_pool_destroy: $pool
      - buffer.expect: {buffer: "$out.slice(0, 4)", type: int32, value: 8}
      - buffer.expect: {buffer: "$rows.buffer.slice(0, 64)", byte: 4}

  - name: threads-meet
    description: Between two barriers, every thread's word holds this pass's number.
    steps:
      - {numa.alloc: 16, as: words}
      - parallel:
          for: place
          in: 4
          steps:
            - repeat:
                for: i
                in: 50
                native: true
                steps:
                  - buffer.fill: {buffer: "$words.slice(4 * place, 4)", type: int32, value: $i}
                  - barrier:
                  - buffer.expect: {buffer: $words, type: int32, value: $i}
                  - barrier:

  - name: gives-its-passes
    steps:
      - {hip.host_malloc: 8, as: word}
      - repeat:
          for: i
          duration: 20ms
          native: true
          steps: [hip.set_device: 1, buffer.fill: {buffer: $word, type: int64, value: $i + 1}]
        as: passes
      - {hip.malloc: 8, as: block}
      - {hip.pointer_get_attributes: $block, as: found}
      - assert: passes > 1 and found.device == 1
      - buffer.expect: {buffer: $word, type: int64, value: $passes}

  - name: bad-status
    matrix: *both
    steps:
      - repeat: {for: gpu, in: [1, 0, 9], native: $native, steps: [{hip.set_device: $gpu, label: there}]}
      - assert: native or not native

  - name: other-status
    matrix: *both
    steps:
      - repeat:
          for: gpu
          in: 4
          native: $native
          steps: [{hip.device_get_name: $gpu, expect_status: [success, hipErrorNotReady]}]

  - name: false-check
    threads: 3
    steps:
      - repeat:
          for: i
          duration: 50s
          native: true
          steps:
            - {sleep: 50s, if: thread == 1}
            - repeat:
                for: j
                in: 4
                steps:
                  - assert: {that: thread * i + j < 2001, message: too many}  # false
                    label: inner

  - name: wrong-data
    steps:
      - {hip.host_malloc: 64, as: block}
      - buffer.fill: {buffer: $block, byte: 0}
      - repeat:
          in: 2
          native: true
          steps:
            - buffer.fill: {buffer: "$block.slice(0, 63)", byte: 7}
            - buffer.expect: {buffer: $block, byte: 7}

  - name: dies
    matrix: {what: [segfault, hang]}
    env: {HIP_FAULT: '$f"hipMemset:{what}"'}
    timeout: $'60s' if what == 'segfault' else '3s'
    steps:
      - {hip.malloc: 64, as: block}
      - repeat:
          for: i
          in: 1000
          native: true
          steps:
            - {hip.memset: {buffer: $block, byte: 0}, if: i == 700}  # dies
            - {hip.peek_at_last_error: , expect_status: success}

  - name: leaks
    steps: [repeat: {in: 2, native: true, steps: [{hip.malloc: 64, expect_status: success}]}]

  - name: frees-from-outside
    steps:
      - {hip.malloc: 64, as: block}
      - repeat: {in: 2, native: true, steps: [{hip.free: $block, expect_status: success}]}

  - name: uses-what-it-freed
    steps:
      - repeat:
          in: 2
          native: true
          steps:
            - {hip.event_create: , as: event}
            - hip.event_destroy: $event
            - {hip.event_query: $event, expect_status: any_error}

  - name: overruns
    let: {size: 65}
    steps:
      - {hip.malloc: 64, as: block, expect_status: success}
      - repeat: {in: 2, native: true, steps: [hip.memset: {buffer: $block, byte: 0, size: $size}]}

  - name: proves-less
    description: Each of these checks would pass in C++, having compared too little.
    matrix:
      <<: *both
      mistake: [part-of-an-element, itself, a-larger-buffer, tolerant-bytes, does-not-fit]
    steps:
      - {numa.alloc: 64, as: block}
      - buffer.fill: {buffer: $block, byte: 0}
      - repeat:
          in: 2
          native: $native
          steps:
            - buffer.expect: {buffer: "$block.slice(0, 3)", value: 7}
              if: mistake == 'part-of-an-element'
            - buffer.expect: {buffer: $block, same_as: $block}
              if: mistake == 'itself'
            - buffer.expect: {buffer: "$block.slice(0, 8)", same_as: "$block.slice(8, 16)"}
              if: mistake == 'a-larger-buffer'
            - buffer.expect: {buffer: $block, byte: 1, tolerance: 1}
              if: mistake == 'tolerant-bytes'
            - buffer.expect: {buffer: $block, value: 256, type: uint8}
              if: mistake == 'does-not-fit'

  - name: part-of-an-element-in-one-pass
    steps:
      - {numa.alloc: 64, as: block}
      - buffer.fill: {buffer: $block, pattern: zeros, inverted: true}
      - repeat:
          for: size
          in: [8, 7]
          native: true
          steps:
            - buffer.invert: {buffer: $block, pattern: zeros, inverted: true}
            - buffer.expect: {buffer: "$block.slice(0, size)", value: 0}
            - buffer.invert: {buffer: $block, pattern: zeros}

  - name: reads-device-memory
    steps:
      - {hip.malloc: 64, as: block}
      - repeat: {in: 2, native: true, steps: [buffer.expect: {buffer: $block, byte: 0}]}

  - name: deserted
    threads: 2
    steps:
      - repeat: {for: i, in: $thread + 1, native: true, steps: [barrier: , assert: i < 2]}

  - name: checks-nothing
    steps:
      - repeat: {for: i, in: 2, native: true, steps: [hip.device_synchronize: , {assert: i > 5, if: i == 2}]}

  - name: no-compiler
    env: {CXX: no-such-compiler, XDG_CACHE_HOME: cache}
    steps: [repeat: {for: i, in: 2, native: true, steps: [assert: i < 2]}]
