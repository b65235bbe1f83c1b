description: Kernels and the CPU agree on every kind of data. Run with --plugin agreement.py.
params:
  # With one byte, a short pair, whole tiles, and more than one page of random data.
  bytes: [[0, 1], [3, 45], [0, 262157], [8, 32780]]
  numbers: [[0, 200], [1, 104]]

procedures:
  guarded:
    description: A buffer that starts so many bytes past an aligned address, with guards around it.
    params: [skew, size]
    steps:
      - {hip.malloc: $(size + 64), as: whole}
      - buffer.fill: {buffer: $whole, byte: 0xEE}
    result:
      inside: $whole.slice(16 + skew, size)
      guards: ["$whole.slice(0, 16 + skew)", "$whole.slice(16 + skew + size, 48 - skew)"]

  expect-intact:
    params: [guards]
    steps:
      - repeat: {for: guard, in: $guards, steps: [{buffer.expect: {buffer: $guard, byte: 0xEE}}]}

tests:
  - name: bytes
    matrix: {shape: $bytes}
    timeout: 5m
    steps:
      - {call: {procedure: guarded, with: {skew: "$shape[0]", size: "$shape[1]"}}, as: b}
      - {hip.malloc: "$shape[1]", as: twin}
      - test.bytes_agree: {buffer: $b.inside, twin: $twin}
      - call: {procedure: expect-intact, with: {guards: $b.guards}}

  - name: numbers
    matrix: {shape: $numbers}
    timeout: 5m
    steps:
      - {call: {procedure: guarded, with: {skew: "$shape[0]", size: "$shape[1]"}}, as: b}
      - {hip.malloc: "$shape[1]", as: twin}
      - test.numbers_agree: {buffer: $b.inside, twin: $twin}
      - call: {procedure: expect-intact, with: {guards: $b.guards}}

  - name: host-memory-by-kernel
    matrix: {kind: [pinned, registered]}
    steps:
      - {buffer.alloc: {size: 33000, kind: $kind}, as: b}
      - buffer.fill: {buffer: $b, seed: 3, by: gpu}
      - buffer.expect: {buffer: $b, seed: 3}
      - buffer.fill: {buffer: "$b.slice(8, 99)", ramp: {step: 2}, type: uint8}
      - buffer.expect: {buffer: "$b.slice(8, 99)", ramp: {step: 2}, type: uint8, by: gpu}
