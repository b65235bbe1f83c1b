# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
description: Functions called as C has them, with hip.call.

tests:
  - name: null-output
    description: A call that cannot give its result says so.
    steps:
      - hip.call: {function: hipMalloc, args: [null, 4]}
        expect_status: hipErrorInvalidValue
      - hip.call: {function: hipGetDeviceCount, args: [null]}
        expect_status: any_error

  - name: declared
    description: Buffers, handles, C names and several outputs, in C's order.
    steps:
      - hip.call: {function: hipMalloc, args: [out, 4KiB]}
        as: data
      - hip.call: {function: hipHostMalloc, args: [out, 4KiB, hipHostMallocMapped]}
        as: host
      - buffer.fill: {buffer: $host, seed: 1}
      - hip.call: {function: hipStreamCreateWithFlags, args: [out, hipStreamNonBlocking]}
        as: stream
      - hip.call:
          function: hipMemcpyAsync
          args: [$data, $host, 4KiB, hipMemcpyDefault, $stream]
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $data, seed: 1}
      - hip.call: {function: hipMemGetInfo, args: [out, out]}
        as: memory
      - assert: 0 < memory[0] < memory[1]
