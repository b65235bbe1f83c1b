name: hip-modules
description: Modules, their kernels and variables, the ways to launch, and occupancy.

params:
  source: |
    __device__ int table[4] = {10, 11, 12, 13};
    __constant__ int offset = 100;

    extern "C" __global__ void look_up(int* out) { out[threadIdx.x] = table[threadIdx.x] + offset; }

    extern "C" __global__ void number(int* out, int first) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      out[i] = first + i;
    }

    extern "C" __global__ void __launch_bounds__(128) bounded(int* values) {
      __shared__ int copy[256];
      copy[threadIdx.x] = values[threadIdx.x];
      __syncthreads();
      values[threadIdx.x] = copy[values[0]];
    }

procedures:
  load:
    steps:
      - {kernel.compile: {source: $source}, as: image}
      - {hip.module_load_data: $image, as: module}
    result: $module

  kernel:
    params: [name]
    steps:
      - {call: load, as: module}
      - {hip.module_get_function: {module: $module, name: $name}, as: function}
    result: $function

  zeros:
    params: [count]
    steps:
      - {hip.malloc: $(count * 4), as: buffer}
      - buffer.fill: {buffer: $buffer, byte: 0}
    result: $buffer

  expect_look_up:
    params: [module, first]
    steps:
      - {hip.module_get_function: {module: $module, name: look_up}, as: function}
      - {call: {procedure: zeros, with: {count: 4}}, as: out}
      - hip.module_launch_kernel: {function: $function, grid: 1, block: 4, args: [$out]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $out, type: int32, each: first + i}

tests:
  - name: each-way-of-loading-gives-a-module-that-runs
    matrix:
      gpu: $machine.gpus
    steps:
      - hip.set_device: $gpu
      - {kernel.compile: {source: $source}, as: image}
      - {hip.module_load: $image.path, as: from_file}
      - {hip.module_load_data: $image, as: from_memory}
      - {hip.module_load_data_ex: $image, as: no_options}
      - hip.module_load_data_ex: {image: $image, options: [optimization_level], option_values: [2]}
        as: with_options
      - repeat:
          for: module
          in: [$from_file, $from_memory, $no_options, $with_options]
          steps:
            - call: {procedure: expect_look_up, with: {module: $module, first: 110}}

  - name: loading-nothing-is-refused
    steps:
      - {hip.module_load: no-such-file.co, expect_status: hipErrorFileNotFound}
      - {hip.module_load_data: {image: null}, expect_status: hipErrorInvalidValue}
      - {hip.module_load_data_ex: {image: null}, expect_status: hipErrorInvalidValue}
      - {kernel.compile: {builtin: fill}, as: image}
      - {hip.module_load_data: {image: $image, module: null}, expect_status: hipErrorInvalidValue}
      - {hip.module_unload: {module: null}, expect_status: any_error}

  - name: an-unloaded-module-is-gone
    steps:
      - {call: load, as: module}
      - hip.module_unload: $module
      - skip: on NVIDIA, to use a module that was unloaded is undefined
        if: machine.vendor == 'nvidia'
      - {hip.module_unload: $module, expect_status: hipErrorNotFound}

  - name: only-exported-names-are-found
    steps:
      - {call: load, as: module}
      - {hip.module_get_function: {module: $module, name: absent}, expect_status: hipErrorNotFound}
      - {hip.module_get_function: {module: $module, name: table}, expect_status: hipErrorNotFound}
      - {hip.module_get_function: {module: $module, name: null}, expect_status: hipErrorInvalidValue}
      - {hip.module_get_global: {module: $module, name: absent}, expect_status: hipErrorNotFound}
      - {hip.module_get_global: {module: $module, name: null}, expect_status: hipErrorInvalidValue}

  - name: kernels-are-counted
    steps:
      - {call: load, as: module}
      - {hip.module_get_function_count: $module, as: count}
      - assert: count == 3
      - {hip.module_get_function_count: {module: null}, expect_status: any_error}

  - name: a-variable-is-what-the-kernels-read
    steps:
      - {call: load, as: module}
      - {call: load, as: other}
      - {hip.module_get_global: {module: $module, name: table}, as: table}
      - {hip.module_get_global: {module: $module, name: offset}, as: offset}
      - assert: [table.size == 16, offset.size == 4]
      - buffer.expect: {buffer: $table.buffer, type: int32, each: 10 + i}
      - buffer.fill: {buffer: $table.buffer, type: int32, each: 20 + i}
      - buffer.fill: {buffer: $offset.buffer, type: int32, value: 500}
      - call: {procedure: expect_look_up, with: {module: $module, first: 520}}
      - call: {procedure: expect_look_up, with: {module: $other, first: 110}}
        label: each load has variables of its own

  - name: attributes-follow-from-the-source
    steps:
      - {call: {procedure: kernel, with: {name: bounded}}, as: bounded}
      - {hip.func_get_attribute: {attribute: max_threads_per_block, function: $bounded}, as: threads}
      - {hip.func_get_attribute: {attribute: shared_size_bytes, function: $bounded}, as: shared}
      - {hip.func_get_attribute: {attribute: num_regs, function: $bounded}, as: registers}
      - assert: [threads == 128, shared == 1KiB, 0 < registers <= 256]
      - {hip.func_get_attribute: {attribute: 999, function: $bounded}, expect_status: hipErrorInvalidValue}
      - {hip.func_get_attribute: {attribute: num_regs, function: null}, expect_status: hipErrorInvalidHandle}

  - name: a-launch-runs-the-whole-grid
    matrix:
      pass_as: [params, extra]
    steps:
      - {call: {procedure: kernel, with: {name: number}}, as: number}
      - {call: {procedure: zeros, with: {count: 256}}, as: out}
      - hip.module_launch_kernel: {function: $number, grid: 3, block: 64, args: [$out, 5], pass_as: $pass_as}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $out, type: int32, each: 5 + i if i < 192 else 0}

  - name: an-impossible-launch-is-refused
    include:
      - {grid: 0, block: 1, shared: 0}
      - {grid: 1, block: 0, shared: 0}
      - {grid: 1, block: 2048, shared: 0}
      - {grid: 1, block: 1, shared: 1MiB}
    steps:
      - {call: {procedure: kernel, with: {name: number}}, as: number}
      - {call: {procedure: zeros, with: {count: 2048}}, as: out}
      # Which of the two it is differs between vendors, and between ROCm 6 and 7.
      - hip.module_launch_kernel: {function: $number, grid: $grid, block: $block, shared_bytes: $shared, args: [$out, 5]}
        expect_status: [hipErrorInvalidValue, hipErrorInvalidConfiguration]
      - hip.device_synchronize:
      - buffer.expect: {buffer: $out, byte: 0}

  - name: launch-bounds-are-enforced
    steps:
      - {call: {procedure: kernel, with: {name: bounded}}, as: bounded}
      - {call: {procedure: zeros, with: {count: 256}}, as: values}
      - hip.module_launch_kernel: {function: $bounded, grid: 1, block: 256, args: [$values]}
        expect_status: any_error

  - name: a-launch-by-threads-records-its-events
    matrix:
      form: [ext, hcc]
    steps:
      - {call: {procedure: kernel, with: {name: number}}, as: number}
      - {call: {procedure: zeros, with: {count: 256}}, as: out}
      - {hip.event_create: {}, as: start}
      - {hip.event_create: {}, as: stop}
      - hip.ext_module_launch_kernel: &by_threads
          {function: $number, threads: 192, block: 64, args: [$out, 5], start: $start, stop: $stop}
        if: form == 'ext'
      - {hip.hcc_module_launch_kernel: *by_threads, if: form == 'hcc'}
      - hip.event_synchronize: $stop
      - buffer.expect: {buffer: $out, type: int32, each: 5 + i if i < 192 else 0}
      - {hip.event_elapsed_time: {start: $start, stop: $stop}, expect_status: success}
      - hip.ext_module_launch_kernel: &no_threads {function: $number, threads: 0, block: 64, args: [$out, 5]}
        expect_status: any_error
      - {hip.hcc_module_launch_kernel: *no_threads, expect_status: any_error}

  - name: a-cooperative-grid-must-fit-the-gpu
    steps:
      - {call: {procedure: kernel, with: {name: number}}, as: number}
      - {hip.device_get_attribute: multiprocessor_count, as: multiprocessors}
      - {hip.module_occupancy_max_active_blocks_per_multiprocessor: {function: $number, block_size: 64}, as: blocks}
      - let: {too_many: $(blocks * multiprocessors + 1)}
      - {call: {procedure: zeros, with: {count: $(too_many * 64)}}, as: out}
      - hip.module_launch_cooperative_kernel: {function: $number, grid: 2, block: 64, args: [$out, 5]}
      - hip.module_launch_cooperative_kernel: {function: $number, grid: $too_many, block: 64, args: [$out, 9]}
        expect_status: hipErrorCooperativeLaunchTooLarge
      - hip.device_synchronize:
      - buffer.expect: {buffer: $out, type: int32, each: 5 + i if i < 128 else 0}

  - name: a-cooperative-launch-spans-gpus
    steps:
      - {skip: this needs two GPUs, if: len(machine.gpus) < 2}
      - repeat:
          for: gpu
          in: [0, 1]
          steps:
            - hip.set_device: $gpu
            - {call: {procedure: kernel, with: {name: number}}, as: number}
            - {call: {procedure: zeros, with: {count: 128}}, as: out}
            - {hip.stream_create: {}, as: stream}
          result: {function: $number, grid: 2, block: 64, stream: $stream, args: [$out, $(1000 * gpu)]}
        as: launches
      - hip.module_launch_cooperative_kernel_multi_device: {launches: $launches}
      - hip.stream_synchronize: $launches[0]['stream']
      - hip.stream_synchronize: $launches[1]['stream']
      - buffer.expect: {buffer: "$launches[0]['args'][0]", type: int32, each: i}
      - buffer.expect: {buffer: "$launches[1]['args'][0]", type: int32, each: 1000 + i}
      - hip.module_launch_cooperative_kernel_multi_device: {launches: "$[launches[0], launches[0]]"}
        expect_status: hipErrorInvalidDevice

  - name: active-blocks-are-bounded-by-threads-and-shared-memory
    steps:
      - {call: {procedure: kernel, with: {name: number}}, as: number}
      - {hip.device_get_attribute: max_threads_per_multi_processor, as: threads}
      - {hip.device_get_attribute: max_shared_memory_per_multiprocessor, as: shared}
      - {hip.module_occupancy_max_active_blocks_per_multiprocessor: {function: $number, block_size: 128}, as: small}
      - {hip.module_occupancy_max_active_blocks_per_multiprocessor: {function: $number, block_size: 1024}, as: large}
      - hip.module_occupancy_max_active_blocks_per_multiprocessor: {function: $number, block_size: 128, shared_bytes: 32KiB}
        as: hungry
      - hip.module_occupancy_max_active_blocks_per_multiprocessor_with_flags: {function: $number, block_size: 128}
        as: with_flags
      - assert:
          - 0 < large < small
          - small * 128 <= threads and large * 1024 <= threads
          - 0 < hungry < small and hungry * 32KiB <= shared
          - with_flags == small

  - name: the-best-block-keeps-to-its-limits
    include:
      - {name: number, limit: 0, most: 1024}
      - {name: number, limit: 256, most: 256}
      - {name: bounded, limit: 128, most: 128}
    steps:
      - {call: {procedure: kernel, with: {name: $name}}, as: function}
      - {hip.device_get_attribute: multiprocessor_count, as: multiprocessors}
      - {hip.module_occupancy_max_potential_block_size: {function: $function, block_size_limit: $limit}, as: best}
      - hip.module_occupancy_max_potential_block_size_with_flags: {function: $function, block_size_limit: $limit}
        as: with_flags
      - hip.module_occupancy_max_active_blocks_per_multiprocessor: {function: $function, block_size: $best.block_size}
        as: blocks
      - assert:
          - 0 < best.block_size <= most
          - best.grid_size == blocks * multiprocessors
          - with_flags.block_size == best.block_size and with_flags.grid_size == best.grid_size

  - name: occupancy-needs-somewhere-to-answer
    steps:
      - {call: {procedure: kernel, with: {name: number}}, as: number}
      - hip.module_occupancy_max_active_blocks_per_multiprocessor: &no_blocks {function: $number, block_size: 64, blocks: null}
        expect_status: hipErrorInvalidValue
      - hip.module_occupancy_max_active_blocks_per_multiprocessor_with_flags: *no_blocks
        expect_status: hipErrorInvalidValue
      - hip.module_occupancy_max_potential_block_size: &no_sizes {function: $number, grid_size: null, block_size: null}
        expect_status: hipErrorInvalidValue
      - hip.module_occupancy_max_potential_block_size_with_flags: *no_sizes
        expect_status: hipErrorInvalidValue
