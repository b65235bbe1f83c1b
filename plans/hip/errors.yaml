# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
name: hip-errors
description: Each thread remembers its last error until it is read, and every status has a name.

params:
  amd: $(machine.vendor == 'amd')

procedures:
  fail:
    description: Leave hipErrorInvalidDevice as this thread's last error.
    steps:
      - hip.set_device: -1
        expect_status: hipErrorInvalidDevice

tests:
  - name: peek-keeps-and-get-clears
    steps:
      - hip.get_last_error:
        expect_status: success
      - call: fail
      - hip.peek_at_last_error:
        expect_status: hipErrorInvalidDevice
      - hip.peek_at_last_error:
        expect_status: hipErrorInvalidDevice
      - hip.get_last_error:
        expect_status: hipErrorInvalidDevice
      - hip.peek_at_last_error:
        expect_status: success
      - hip.get_last_error:
        expect_status: success

  - name: newest-error-wins
    description: Checking device memory in between is no call of the plan's, and changes nothing.
    steps:
      - hip.malloc: 64
        as: data
      - call: fail
      - hip.device_get_attribute: 9999
        expect_status: hipErrorInvalidValue
      - buffer.fill: {buffer: $data, byte: 1}
      - buffer.expect: {buffer: $data, byte: 1}
      - hip.get_last_error:
        expect_status: hipErrorInvalidValue

  - name: after-a-success
    description: HIP 7 keeps an error through later successes, as CUDA does. Earlier HIP forgets it.
    let:
      forgets: $(amd and machine.runtime_version[0] < 7)
    steps:
      - call: fail
      - hip.set_device: 0
      - hip.get_last_error:
        expect_status: $('success' if forgets else 'hipErrorInvalidDevice')

  - name: errors-belong-to-a-thread
    steps:
      - parallel:
          for: fails
          in: [true, false]
          steps:
            - call: fail
              if: fails
            - barrier:
            - hip.peek_at_last_error:
              expect_status: $('hipErrorInvalidDevice' if fails else 'success')
      - hip.get_last_error:
        expect_status: success

  - name: status-of-the-last-call
    requires: {vendor: amd}
    steps:
      - call: fail
      - hip.ext_get_last_error:
        expect_status: hipErrorInvalidDevice
      - call: fail
      - hip.set_device: 0
      - hip.ext_get_last_error:
        expect_status: success

  - name: names
    include:
      - {status: hipSuccess, cuda: cudaSuccess, driver: CUDA_SUCCESS}
      - {status: hipErrorInvalidValue, cuda: cudaErrorInvalidValue, driver: CUDA_ERROR_INVALID_VALUE}
      - {status: hipErrorNotReady, cuda: cudaErrorNotReady, driver: CUDA_ERROR_NOT_READY}
    steps:
      - hip.get_error_name: $status
        as: name
      - assert: name == (status if amd else cuda)
      - hip.drv_get_error_name: $status
        as: name
      - assert: name == (status if amd else driver)

  - name: meanings
    include:
      - {status: 0, meaning: no error}
      - {status: hipErrorInvalidValue, meaning: invalid argument}
      - {status: hipErrorOutOfMemory, meaning: out of memory}
    steps:
      - hip.get_error_string: $status
        as: text
      - assert: text == meaning
      - hip.drv_get_error_string: $status
        as: text
      - assert: text == meaning

  - name: unknown-number
    description: The runtime's calls still give some text. The driver-style ones refuse.
    tags: [negative]
    steps:
      - hip.get_error_name: 12345
        as: name
      - hip.get_error_string: 12345
        as: text
      - assert: [len(name) > 0, len(text) > 0]
      - hip.drv_get_error_name: 12345
        expect_status: hipErrorInvalidValue
      - hip.drv_get_error_string: 12345
        expect_status: hipErrorInvalidValue
