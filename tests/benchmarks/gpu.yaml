version: 1
description: The work of gpu.cu. In each test the first round is a warm-up.

params:
  size: 4GiB

tests:
  - name: memory
    matrix: {data: [seed, byte]}
    steps:
      - hip.malloc: $size
        as: buffer
      - repeat:
          for: round
          in: 10
          steps:
            - timed:
                steps:
                  - when:
                      condition: data == 'seed'
                      steps:
                        - buffer.fill: {buffer: $buffer, seed: 1}
                        - buffer.expect: {buffer: $buffer, seed: 1}
                      else:
                        - buffer.fill: {buffer: $buffer, byte: 0x5A}
                        - buffer.expect: {buffer: $buffer, byte: 0x5A}
              as: seconds
            - metric: {name: rate, value: $(2 * size / seconds / 1e9), unit: GB/s}
              if: round > 0

  - name: calls
    matrix: {native: [true, false], threads: [1, 16]}
    let: {passes: $(96000 if native else 4800)}
    steps:
      - repeat:
          for: round
          in: 4
          steps:
            - timed:
                steps:
                  - parallel:
                      in: $threads
                      steps:
                        - repeat:
                            in: $(passes // threads)
                            native: $native
                            steps:
                              - hip.event_create:
                                as: event
                              - hip.event_query: $event
                              - hip.event_destroy: $event
              as: seconds
            - metric: {name: rate, value: $(3 * passes / seconds), unit: calls/s}
              if: round > 0
