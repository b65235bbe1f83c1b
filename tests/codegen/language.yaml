# What the shipped plans do not ask of the translator. A test that must fail is named for that.
name: language
procedures:
  doubled:
    params: [n]
    steps: [{hip.get_device_count: , as: two}]
    result: $n * two
  inverted:
    params: [buffer, round]
    steps:
      - buffer.fill: {buffer: $buffer, pattern: walking_bit, round: $(round | 1)}
      - buffer.invert: &walking {buffer: $buffer, pattern: walking_bit, round: 3}
      - buffer.invert: {<<: *walking, inverted: true, descending: true}
      - buffer.expect: *walking

tests:
  - name: arithmetic
    description: The runtime gives `two`, so that none of this can be worked out beforehand.
    steps:
      - {hip.get_device_count: , as: two}
      - {hip.mem_get_info: , as: memory}
      - assert:
          - -7 // two == -4 and -7 % two == 1 and 7 // -two == -4 and 7 % -two == -1
          - 7 / two == 3.5 and 7.5 // two == 3 and two ** 10 == 1024 and 1 << 20 * two == 1TiB
          - two ** -1 == 0.5 and two != 'all' and two in ['all', 2]
          - two * 2000000000 == 4000000000 and 10 - (5 - two) == 7 and 24 // (two * 3) == 4
          - (two | 5) ^ 1 == 6 and ~two == -3 and two & 3 == 2 and -(-two) == 2
          - memory.free - memory.total <= 0 and memory.total > -1
          - abs(1 - two) == 1 and min(two, 1.5) == 1.5 and max([1, two]) == 2 and round(two * 1.25) == 2
          - (two or 5) == 2 and (two - 2 or 5) == 5 and (10 if two > 1 else 20) == 10
          - not two == 3 and two != 3 and two not in [1, 3] and 1 < two < 3
          - "[10, 20, 30][two] == 30 and [10, 20, 30][-two] == 20 and {'a': two}.a == 2"
          - "([1, 2.5] if two > 2 else [3, 4.5]) == [3, 4.5]"
          - sum(i * i for i in range(two + 2)) == 14 and all(i < two for i in range(two))
          - any(any(i + j == 2 for j in range(two)) for i in range(two))
          - "[i + two for i in [1, 2]] == [3, 4] and len(set([two, 2, 3])) == 2"

  - name: conditions-bind-names
    steps:
      - repeat:
          for: i
          in: 4
          steps:
            - let: {size: 64}
            - {let: {size: 128}, if: i == 1}
            - when:
                condition: i % 2 == 0
                steps: [{hip.malloc: $size, as: block}, let: {mark: 1}]
                else: [{hip.malloc: $size * 2, as: block}, let: {mark: 2}]
            - buffer.fill: {buffer: $block, byte: $mark}
            - {buffer.read: {buffer: $block, index: $block.size - 1, type: uint8}, as: last}
            - hip.free: $block
          result: $block.size + last
        as: found
      - assert: found == [65, 258, 65, 130]

  - name: loops-and-threads
    steps:
      - repeat: {for: i, in: 1000, steps: [{call: {procedure: doubled, with: {n: $i}}, as: n}], result: $n}
        as: many
      - assert: [len(many) == 1000, sum(many) == 999000, "many[-1] == 1998", max(many) == 1998]
      - repeat: {for: i, duration: 10ms, steps: [sleep: 1ms], result: $i}
        as: passes
      - assert: ["passes[-1] == len(passes) - 1"]
      - parallel:
          for: kind
          in: [pinned, device]
          steps:
            - {buffer.alloc: {size: 8, kind: $kind}, as: buffer}
            - barrier:
            - buffer.fill: {buffer: $buffer, value: 1.5, type: float64}
          result: $buffer
        as: buffers
      - buffer.expect: {buffer: "$buffers[0]", same_as: "$buffers[1]"}
      - buffer.expect: {buffer: "$buffers[1]", value: 1.51, type: float64, tolerance: 1%}
      - timed: {steps: [sleep: 10ms]}
        as: seconds
      - assert: seconds >= 10ms
      - metric: {name: count, value: $len(many), min: 1000}

  - name: names-and-text-stay-what-they-are
    description: "*/ \\"
    steps:
      - {hip.malloc: 64, as: int}
      - {hip.stream_create: , as: errno}
      - {hip.event_create: , as: EOF}
      - {hip.get_device_count: , as: fill}
      - buffer.fill: {buffer: $int, byte: 1}
        label: "ends in a backslash \\"
      - assert: {that: fill == 2, message: "\"); exit(1); // ??/ %s%n é\nline"}
        label: "two\nlines */"
      - kernel.run:
          source: 'extern "C" __global__ void mark(char* to) { to[0] = sizeof ")hip"; }'
          name: mark
          grid: 1
          block: 1
          args: [$int]
      - hip.device_synchronize:
      - buffer.expect: {buffer: "$int.slice(0, 1)", byte: 5}

  - name: fails-in-one-pass-of-one-thread
    threads: 3
    steps:
      - repeat:
          for: i
          in: 5
          steps:
            - hip.device_synchronize:
            - assert: thread * i < 8

  - name: fails-on-one-wrong-byte
    steps:
      - {hip.malloc: 17MiB, as: block}
      - buffer.fill: {buffer: $block, seed: 1}
      - buffer.expect: {buffer: $block, seed: 1}
      - buffer.fill: {buffer: "$block.slice(17MiB - 1, 1)", byte: 0}
      - buffer.expect: {buffer: $block, seed: 1}

  - name: fails-outside-its-tolerance
    steps:
      - {numa.alloc: 64, as: pages}
      - buffer.fill: {buffer: $pages, ramp: {start: 100}}
      - buffer.expect: {buffer: $pages, ramp: {start: 102}, tolerance: 2}
      - buffer.expect: {buffer: $pages, ramp: {start: 102}, tolerance: 1%}

  - name: fails-on-pages-that-were-never-written
    steps:
      - {numa.alloc: 1MiB, as: pages}
      - buffer.fill: {buffer: "$pages.slice(0, 512KiB)", byte: 1}
      - numa.expect: {buffer: $pages, nodes: $machine.memory_nodes, at_least: 50%}
      - numa.expect: {buffer: $pages, nodes: $machine.memory_nodes}

  - name: fails-on-a-refused-policy
    steps:
      - numa.set_policy: {mode: bind, nodes: 1000}
      - {numa.get_policy: , as: policy}
      - assert: policy.nodes == [1000]

  - name: fails-on-another-status
    steps:
      - {hip.set_device: 99, expect_status: any_error}
      - {hip.set_device: 99, expect_status: [hipErrorInvalidValue, success]}

  - name: fails-on-a-callback-that-never-ran
    steps:
      - {callback.create: , as: callback}
      - hip.device_synchronize:
      - callback.expect: {callback: $callback}

  - name: fails-on-a-metric
    steps:
      - repeat: {for: i, in: 3, steps: [metric: {name: count, value: $i, min: 2}]}

  - name: fails-on-a-slope
    steps:
      - {hip.get_device_count: , as: two}
      - repeat:
          for: i
          in: 4
          steps:
            - metric: {name: falling, value: $(9 - i * two), max: 1KiB, min_slope: $(-two), max_slope: -2}
            - metric: {name: leaked, value: $(i * two), max_slope: 1.9}

  - name: fails-on-a-metric-before-a-skip
    steps:
      - {hip.get_device_count: , as: two}
      - metric: {name: count, value: $two, min: 3}
      - {skip: too few, if: two < 3}

  - name: moving-inversions
    steps:
      - {hip.get_device_count: , as: two}
      - {hip.malloc: $(1MiB + 8), as: on_gpu}
      - {numa.alloc: 67, as: on_host}
      - {call: {procedure: inverted, with: {buffer: $on_gpu, round: $two}}}
      - {call: {procedure: inverted, with: {buffer: $on_host, round: $two}}}

  - name: fails-in-an-inversion
    steps:
      - {hip.malloc: 2MiB, as: block}
      - buffer.fill: {buffer: $block, pattern: address}
      - buffer.fill: {buffer: "$block.slice(1MiB + 9, 1)", byte: 0xEE}
      - buffer.invert: {buffer: $block, pattern: address, descending: true}
      - buffer.expect: {buffer: $block, pattern: address, inverted: true}

  - name: fails-on-a-number-that-is-not-infinite
    steps:
      - {numa.alloc: 8, as: pages}
      - buffer.fill: {buffer: $pages, value: 1}
      - buffer.expect: {buffer: $pages, value: .inf, tolerance: 1%}
