name: hip-kernels
description: Kernels get the shape, the arguments and the shared memory that they were launched with.

params:
  source: |
    #ifndef FACTOR
    #define FACTOR 1
    #endif

    extern "C" __global__ void squares(unsigned long long* out, unsigned n) {
      unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) out[i] = 1ull * FACTOR * i * i;
    }

    // A thread's six coordinates, four bits each, in the order of the launch.
    extern "C" __global__ void places(unsigned* out) {
      unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
      unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
      out[block * blockDim.x * blockDim.y * blockDim.z + thread] =
          blockIdx.z << 20 | blockIdx.y << 16 | blockIdx.x << 12 |
          threadIdx.z << 8 | threadIdx.y << 4 | threadIdx.x;
    }

    extern "C" __global__ void reverse(int* values) {
      extern __shared__ int copy[];
      copy[threadIdx.x] = values[threadIdx.x];
      __syncthreads();
      values[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x];
    }

    extern "C" __global__ void scalars(char a, long long* out, short b, bool c, long long d, int e) {
      out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e;
    }

    struct Range { long long first; short step; };
    struct alignas(16) Pair { int x, y; };
    struct Job { char tag; Range ranges[2]; unsigned char bytes[3]; Pair pair; long long* out; };

    extern "C" __global__ void unpack(char before, Job job, short after) {
      long long* out = job.out;
      out[0] = before; out[1] = job.tag;
      out[2] = job.ranges[0].first; out[3] = job.ranges[0].step;
      out[4] = job.ranges[1].first; out[5] = job.ranges[1].step;
      out[6] = job.bytes[0]; out[7] = job.bytes[1]; out[8] = job.bytes[2];
      out[9] = job.pair.x; out[10] = job.pair.y; out[11] = after;
    }

tests:
  - name: a-kernel-writes-each-kind-of-memory
    matrix:
      gpu: $machine.gpus
      kind: [device, pinned, registered, managed]
    steps:
      - hip.set_device: $gpu
      - {hip.stream_create: {}, as: stream}
      - {buffer.alloc: {size: 8KiB, kind: $kind}, as: out}
      - buffer.fill: {buffer: $out, type: uint64, value: 7}
      - kernel.run: {source: $source, name: squares, grid: 4, block: 256, args: [$out, 1000], stream: $stream}
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $out, type: uint64, each: i * i if i < 1000 else 7}

  - name: options-reach-the-compiler
    steps:
      - {hip.malloc: 512, as: plain}
      - {hip.malloc: 512, as: tripled}
      - kernel.run: {source: $source, name: squares, grid: 1, block: 64, args: [$plain, 64]}
      - kernel.run: {source: $source, name: squares, grid: 1, block: 64, args: [$tripled, 64], options: [-DFACTOR=3]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $plain, type: uint64, each: i * i}
      - buffer.expect: {buffer: $tripled, type: uint64, each: 3 * i * i}

  - name: every-thread-of-a-3d-launch-runs
    steps:
      - {hip.malloc: $(24 * 30 * 4), as: out}
      - kernel.run: {source: $source, name: places, grid: [2, 3, 4], block: [5, 3, 2], args: [$out]}
      - hip.device_synchronize:
      - buffer.expect:
          buffer: $out
          type: uint32
          each: >-
            i // 180 << 20 | i // 60 % 3 << 16 | i // 30 % 2 << 12
            | i // 15 % 2 << 8 | i // 5 % 3 << 4 | i % 5

  - name: a-block-shares-dynamic-memory
    steps:
      - {hip.malloc: 1KiB, as: values}
      - buffer.fill: {buffer: $values, type: int32, each: i}
      - kernel.run: {source: $source, name: reverse, grid: {y: 1}, block: 256, shared_bytes: 1KiB, args: [$values]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $values, type: int32, each: 255 - i}

  - name: scalars-of-each-width-arrive
    steps:
      - {hip.malloc: 40, as: out}
      - kernel.run:
          source: $source
          name: scalars
          grid: 1
          block: 1
          args: [{int8: 3}, $out, {int16: -300}, true, {int64: -5000000000}, 70000]
      - hip.device_synchronize:
      - buffer.expect: {buffer: $out, type: int64, each: "[3, -300, 1, -5000000000, 70000][i]"}

  - name: a-struct-arrives-by-value
    matrix:
      through: [run, params, extra, graph]
    steps:
      - {hip.malloc: 96, as: out}
      - buffer.fill: {buffer: $out, byte: 0}
      - let:
          args:
            - int8: 1
            - struct:
                tag: {int8: 2}
                ranges: [struct: [int64: 3, int16: 4], struct: [int64: 5, int16: 6]]
                bytes: {uint8: [7, 8, 9]}
                pair: {struct: [10, 11], align: 16}
                out: $out
            - int16: 12
      - {kernel.compile: {source: $source}, as: image}
      - {hip.module_load_data: $image, as: module}
      - {hip.module_get_function: {module: $module, name: unpack}, as: unpack}
      - kernel.run: {source: $source, name: unpack, grid: 1, block: 1, args: $args}
        if: through == 'run'
      - hip.module_launch_kernel: {function: $unpack, grid: 1, block: 1, args: $args, pass_as: $through}
        if: through in ['params', 'extra']
      - call: {procedure: launch_in_a_graph, with: {function: $unpack, args: $args}}
        if: through == 'graph'
      - hip.device_synchronize:
      - buffer.expect: {buffer: $out, type: int64, each: i + 1}

  - name: a-launch-waits-its-turn-on-the-stream
    steps:
      - {hip.stream_create: {}, as: stream}
      - {buffer.alloc: {size: 512, kind: pinned}, as: out}
      # The first launch loads the module, which cannot be done while a stream is held.
      - kernel.run: {source: $source, name: squares, grid: 1, block: 64, args: [$out, 0], stream: $stream}
      - buffer.fill: {buffer: $out, byte: 0}
      - {stream.hold: $stream, as: hold}
      - kernel.run: {source: $source, name: squares, grid: 1, block: 64, args: [$out, 64], stream: $stream}
      - sleep: 20ms
      - buffer.expect: {buffer: $out, byte: 0}
      - stream.release: $hold
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $out, type: uint64, each: i * i}

  - name: a-capture-records-a-first-launch
    steps:
      - {hip.stream_create: {}, as: stream}
      - {buffer.alloc: {size: 512, kind: pinned}, as: out}
      - buffer.fill: {buffer: $out, byte: 0}
      - hip.stream_begin_capture: $stream
      - kernel.run: {source: $source, name: squares, grid: 1, block: 64, args: [$out, 64], stream: $stream}
      - {hip.stream_end_capture: $stream, as: graph}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $out, byte: 0}
      - {hip.graph_instantiate_with_flags: $graph, as: exec}
      - hip.graph_launch: {exec: $exec, stream: $stream}
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $out, type: uint64, each: i * i}

  - name: bad-source-is-refused
    steps:
      - kernel.compile: {source: "this is not HIP"}
        expect_status: HIPRTC_ERROR_COMPILATION

procedures:
  launch_in_a_graph:
    params: [function, args]
    steps:
      - {hip.graph_create: {}, as: graph}
      - hip.graph_add_kernel_node: {graph: $graph, params: {function: $function, grid: 1, block: 1, args: $args}}
      - {hip.graph_instantiate_with_flags: $graph, as: exec}
      - hip.graph_launch: $exec
