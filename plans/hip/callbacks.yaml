name: hip-callbacks
description: Host callbacks on streams, user objects, and the names that tracing tools ask for.

tests:
  - name: runs-in-stream-order
    description: >
      The callback is slow. It copies what earlier work wrote, and later work reads that copy.
    matrix:
      queued_by: [stream_add_callback, launch_host_func]
      stream: [null, per_thread, created]
    steps:
      - {hip.malloc: 4KiB, as: data}
      - {hip.host_malloc: 8KiB, as: host}
      - buffer.fill: {buffer: $host, byte: 0}
      - let: {earlier: "$host.slice(0, 4KiB)", later: "$host.slice(4KiB, 4KiB)"}
      - {callback.create: {sleep: 20ms, dst: $later, src: $earlier}, as: callback}
      - {hip.stream_create: {}, as: stream, if: stream == 'created'}
      - hip.memset_async: {buffer: $data, byte: 7, stream: $stream}
      - hip.memcpy_async: {dst: $earlier, src: $data, stream: $stream}
      - hip.stream_add_callback: {stream: $stream, callback: $callback}
        if: queued_by == 'stream_add_callback'
      - hip.launch_host_func: {stream: $stream, callback: $callback}
        if: queued_by == 'launch_host_func'
      - hip.memcpy_async: {dst: $data, src: $later, stream: $stream}
      - hip.stream_synchronize: $stream
      - callback.expect: $callback
      - buffer.expect: {buffer: $data, byte: 7}
      - assert: callback.statuses == (['success'] if queued_by == 'stream_add_callback' else [])

  - name: waits-for-a-busy-stream
    steps:
      - {callback.create: {}, as: first}
      - {callback.create: {}, as: second}
      - {hip.stream_create: {}, as: s}
      - {stream.hold: $s, as: hold}
      - hip.stream_add_callback: {stream: $s, callback: $first}
      - hip.launch_host_func: {stream: $s, callback: $second}
      - hip.stream_add_callback: {stream: $s, callback: $first}
      - sleep: 20ms
      - assert: first.calls == 0 and second.calls == 0
      - stream.release: $hold
      - hip.stream_synchronize: $s
      - assert: first.order == [0, 2] and second.order == [1]

  - name: outlives-its-stream
    steps:
      - {callback.create: {sleep: 20ms}, as: callback}
      - {hip.stream_create: {}, as: s}
      - hip.launch_host_func: {stream: $s, callback: $callback}
      - hip.stream_destroy: $s
      - callback.expect: {callback: $callback, within: 10s}

  - name: user-object-ends-with-its-last-reference
    steps:
      - {callback.create: {}, as: destructor}
      - {hip.user_object_create: {callback: $destructor, count: 2}, as: object}
      - hip.user_object_retain: {object: $object, count: 3}
      - hip.user_object_release: {object: $object, count: 4}
      - sleep: 20ms
      - callback.expect: {callback: $destructor, calls: 0}
      - hip.user_object_release: $object
      - callback.expect: {callback: $destructor, within: 10s}

  - name: graph-keeps-a-user-object
    matrix:
      reference: [moved, new]
      until: [released, destroyed]
    steps:
      - {callback.create: {}, as: destructor}
      - {hip.user_object_create: $destructor, as: object}
      - {hip.graph_create: {}, as: g}
      - hip.graph_retain_user_object:
          {graph: $g, object: $object, flags: "$('move' if reference == 'moved' else [])"}
      - {hip.user_object_release: $object, if: reference == 'new'}
      - sleep: 20ms
      - callback.expect: {callback: $destructor, calls: 0}
      - {hip.graph_release_user_object: {graph: $g, object: $object}, if: until == 'released'}
      - {hip.graph_destroy: $g, if: until == 'destroyed'}
      - callback.expect: {callback: $destructor, within: 10s}

  - name: instance-keeps-a-user-object
    steps:
      - {callback.create: {}, as: destructor}
      - {hip.user_object_create: $destructor, as: object}
      - {hip.graph_create: {}, as: g}
      - hip.graph_add_empty_node: $g
      - hip.graph_retain_user_object: {graph: $g, object: $object, flags: move}
      - {hip.graph_instantiate: $g, as: exec}
      - hip.graph_destroy: $g
      - sleep: 20ms
      - callback.expect: {callback: $destructor, calls: 0}
      - hip.graph_exec_destroy: $exec
      - callback.expect: {callback: $destructor, within: 10s}

  - name: refuses-bad-arguments
    steps:
      - {callback.create: {}, as: callback}
      - {hip.user_object_create: $callback, as: object}
      - {hip.graph_create: {}, as: g}
      - {hip.stream_add_callback: null, expect_status: &invalid hipErrorInvalidValue}
      - {hip.stream_add_callback: {callback: $callback, flags: 1}, expect_status: *invalid}
      - {hip.launch_host_func: null, expect_status: *invalid}
      - {hip.user_object_create: null, expect_status: *invalid}
      - {hip.user_object_create: {callback: $callback, count: 0}, expect_status: *invalid}
      - {hip.user_object_create: {callback: $callback, flags: 0}, expect_status: *invalid}
      - {hip.user_object_retain: {object: $object, count: 0}, expect_status: *invalid}
      - {hip.user_object_release: {object: $object, count: 0}, expect_status: *invalid}
      - {hip.graph_retain_user_object: {graph: null, object: $object}, expect_status: *invalid}
      - {hip.graph_release_user_object: {graph: $g, object: $object, count: 0}, expect_status: *invalid}
      - callback.expect: {callback: $callback, calls: 0}

  - name: names-for-tracing
    requires: {vendor: amd}
    matrix:
      gpu: $machine.gpus
    device: $gpu
    steps:
      - {hip.stream_create: {}, as: s}
      - {hip.get_stream_device_id: $s, as: found}
      - assert: found == gpu
      - {kernel.compile: {builtin: fill}, as: image}
      - {hip.module_load_data: $image, as: module}
      - {hip.module_get_function: {module: $module, name: fill}, as: function}
      - {hip.kernel_name_ref: $function, as: kernel}
      - {hip.api_name: 100, as: call}
      - assert: kernel == 'fill' and call.startswith('hip')
