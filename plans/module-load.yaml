# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: module-load
description: Many threads load, launch and unload one code object at once, and nothing leaks.

params:
  - name: threads_per_gpu
    type: [count]
    min: 1
    default: [1, 4, 16, 64]
    description: How many threads load at once on each GPU. Each number gives its own cases.
  - name: loads
    type: count
    min: 1
    default: 100
    description: How many times a module is loaded in the search for a leak.

procedures:
  load-and-copy:
    description: Load the copy kernel and run it over 64 floats that no other thread has.
    params: [image, pass_as, start]
    steps:
      - hip.stream_create: [non_blocking]
        as: stream
      - hip.malloc: 256
        as: src
      - hip.malloc: 256
        as: dst
      - buffer.fill: {buffer: $src, ramp: {start: $start, step: 1}}
      - buffer.fill: {buffer: $dst, value: -1}
      - barrier: ready
      - hip.module_load_data: $image
        as: module
      - hip.module_get_function: {module: $module, name: copy}
        as: copy
      - barrier: loaded
      - hip.module_launch_kernel:
          function: $copy
          grid: 1
          block: 64
          args: [$src, $dst, {uint64: 64}]
          stream: $stream
          pass_as: $pass_as
      - hip.stream_synchronize: $stream
      - hip.module_unload: $module
      - buffer.expect: {buffer: $dst, ramp: {start: $start, step: 1}}
        label: the kernel's output, which is -1 where the launch did nothing
    result: $dst

  load-and-unload:
    description: Load a module from memory or from a file, look up its kernel, and unload it.
    params: [image, source]
    steps:
      - when:
          condition: source == 'memory'
          steps:
            - hip.module_load_data: $image
              as: module
          else:
            - hip.module_load: $image.path
              as: module
      - hip.module_get_function: {module: $module, name: copy}
      - hip.module_unload: $module

tests:
  - name: concurrent-loads
    description: Every thread loads the same image, and its kernel runs on that thread's GPU.
    tags: [module, threads]
    matrix:
      threads_per_gpu: $threads_per_gpu
      pass_as: [params, extra]
    skip:
      if: threads_per_gpu * len(machine.gpus) > 1024
      reason: a case may have at most 1,024 threads
    threads: $(threads_per_gpu * len(machine.gpus))
    steps:
      - let:
          gpu: $(thread % len(machine.gpus))
      - hip.set_device: $gpu
      - kernel.compile: {builtin: copy}
        as: image
      - call:
          procedure: load-and-copy
          with: {image: $image, pass_as: $pass_as, start: $(64 * thread)}
        as: output
      - hip.get_device:
        as: current
      - hip.pointer_get_attributes: $output
        as: memory
      - assert:
          that: [current == gpu, memory.device == gpu]
          message: the thread ran on another GPU than its own

  - name: no-descriptor-leak
    description: Loading and unloading many times leaves no file open.
    tags: [module]
    matrix:
      gpu: $machine.gpus
      source: [memory, file]
    device: $gpu
    steps:
      - kernel.compile: {builtin: copy}
        as: image
      # The first load may open files that the runtime keeps for good.
      - repeat:
          for: times
          in: [1, $loads]
          steps:
            - repeat:
                in: $times
                steps:
                  - call: {procedure: load-and-unload, with: {image: $image, source: $source}}
            - process.usage:
              as: usage
          result: $usage.open_files
        as: open_files
      - assert:
          that: open_files[1] <= open_files[0]
          message: loading modules leaks file descriptors
