description: >
  The runner's side of graphs and captures, for test_graphs.py. Its plugin's `test.mistake` catches a
  mistake, so that one worker can run nearly all of these.

procedures:
  setter:
    params: [buffer]
    steps:
      - {hip.graph_create: {}, as: graph}
      - {hip.graph_add_memset_node: {graph: $graph, params: {dst: $buffer, value: 1}}, as: node}
    result: {graph: $graph, node: $node}
  captured:
    params: [buffer]
    steps:
      - {hip.stream_create: {}, as: s}
      - hip.stream_begin_capture: $s
      - hip.memset_async: {buffer: $buffer, byte: 1, stream: $s}
      - {hip.stream_end_capture: $s, as: graph}
      - {hip.graph_get_nodes: $graph, as: nodes}
    result: {graph: $graph, node: "$nodes[0]"}
  cloned:
    params: [buffer]
    steps:
      - {call: {procedure: setter, with: {buffer: $buffer}}, as: original}
      - {hip.graph_clone: $original.graph, as: graph}
      - {hip.graph_get_nodes: $graph, as: nodes}
    result: {graph: $graph, node: "$nodes[0]"}
  nested:
    params: [buffer]
    steps:
      - {call: {procedure: setter, with: {buffer: $buffer}}, as: child}
      - {hip.graph_create: {}, as: graph}
      - {hip.graph_add_child_graph_node: {graph: $graph, child: $child.graph}, as: node}
      - {hip.graph_child_graph_node_get_graph: $node, as: embedded}
      - {hip.graph_get_nodes: $embedded, as: nodes}
    result: {graph: $graph, node: "$nodes[0]"}
  made:
    params: [how, buffer]
    steps:
      - {call: {procedure: setter, with: {buffer: $buffer}}, as: g, if: how == 'by_hand'}
      - {call: {procedure: captured, with: {buffer: $buffer}}, as: g, if: how == 'captured'}
      - {call: {procedure: cloned, with: {buffer: $buffer}}, as: g, if: how == 'cloned'}
      - {call: {procedure: nested, with: {buffer: $buffer}}, as: g, if: how == 'nested'}
    result: $g

tests:
  - name: freed-buffer
    matrix: {how: [by_hand, captured, cloned, nested]}
    steps:
      - {hip.malloc: 4KiB, as: old}
      - {hip.malloc: 4KiB, as: new}
      - {call: {procedure: made, with: {how: $how, buffer: $old}}, as: g}
      - {hip.graph_instantiate: $g.graph, as: stale}
      - hip.graph_memset_node_set_params: {node: $g.node, params: {dst: $new, value: 2}}
      - hip.graph_node_set_enabled: {exec: $stale, node: $g.node, enabled: false}
        if: how == 'by_hand'
      - hip.free: $old
      - test.mistake: {says: and it was freed, steps: [hip.graph_launch: $stale]}
      - {hip.graph_instantiate: $g.graph, as: sound}
      - hip.graph_launch: $sound
      - hip.device_synchronize:
      - buffer.expect: {buffer: $new, byte: 2}
      - hip.free: $new
      - test.mistake: {says: and it was freed, steps: [hip.graph_instantiate: $g.graph]}

  - name: instance-may-stop-using-a-buffer
    matrix: {by: [set_params, update]}
    steps:
      - {hip.malloc: 4KiB, as: old}
      - {hip.malloc: 4KiB, as: new}
      - {call: {procedure: setter, with: {buffer: $old}}, as: g}
      - {call: {procedure: setter, with: {buffer: $new}}, as: other}
      - {hip.graph_instantiate: $g.graph, as: x}
      - hip.graph_exec_memset_node_set_params: {exec: $x, node: $g.node, params: {dst: $new}}
        if: by == 'set_params'
      - {hip.graph_exec_update: {exec: $x, graph: $other.graph}, if: by == 'update'}
      - hip.free: $old
      - {hip.graph_launch: $x, expect_status: success}

  - name: freed-module-event-and-callback-buffer
    steps:
      - {hip.malloc: 4KiB, as: data}
      - {kernel.compile: {builtin: fill}, as: image}
      - {hip.module_load_data: $image, as: module}
      - {hip.module_get_function: {module: $module, name: fill}, as: fill}
      - {hip.stream_create: {}, as: s}
      - hip.stream_begin_capture: $s
      - hip.module_launch_kernel:
          {function: $fill, grid: 1, block: 64, args: [$data, 1.0, {uint64: 1}], stream: $s}
      - {hip.stream_end_capture: $s, as: g}
      - {hip.graph_instantiate: $g, as: x}
      - hip.module_unload: $module
      - test.mistake: {says: its module was unloaded, steps: [hip.graph_launch: $x]}
      - test.mistake: {says: already unloaded, steps: [hip.graph_clone: $g]}

      - {hip.event_create: {}, as: event}
      - {hip.graph_create: {}, as: g}
      - hip.graph_add_event_record_node: {graph: $g, event: $event}
      - {hip.graph_instantiate: $g, as: x}
      - hip.event_destroy: $event
      - test.mistake: {says: uses <event, steps: [hip.graph_launch: $x]}

      - {numa.alloc: 4KiB, as: host}
      - {callback.create: {dst: $host, src: $host}, as: callback}
      - {hip.graph_create: {}, as: g}
      - hip.graph_add_host_node: {graph: $g, params: $callback}
      - {hip.graph_instantiate: $g, as: x}
      - numa.free: $host
      - test.mistake: {says: uses <pageable buffer, steps: [hip.graph_launch: $x]}
      - test.mistake: {says: already freed, steps: [hip.launch_host_func: $callback]}

  - name: pageable-memory-outlasts-a-launch
    steps:
      - {numa.alloc: 1MiB, as: src}
      - {numa.alloc: 1MiB, as: dst}
      - buffer.fill: {buffer: $src, byte: 7}
      - {callback.create: {sleep: 100ms, dst: $dst, src: $src}, as: slow}
      - {hip.graph_create: {}, as: g}
      - hip.graph_add_host_node: {graph: $g, params: $slow}
      - {hip.graph_instantiate: $g, as: x}
      - hip.graph_launch: $x
      - numa.free: $src
      - hip.device_synchronize:
      - buffer.expect: {buffer: $dst, byte: 7}

  - name: misused-nodes
    steps:
      - {hip.malloc: 4KiB, as: data}
      - {call: {procedure: captured, with: {buffer: $data}}, as: g}
      - test.mistake: {says: "type kernel, not memset", steps: [hip.graph_kernel_node_get_params: $g.node]}
      - test.mistake:
          says: each edge needs a node in both
          steps: [hip.graph_add_dependencies: {graph: $g.graph, sources: [], targets: $g.node}]
      - test.mistake:
          says: overruns
          steps: [hip.graph_add_memset_node: {graph: $g.graph, params: {dst: $data, height: 2, pitch: 4KiB}}]
      - {call: {procedure: nested, with: {buffer: $data}}, as: parent}
      - {hip.graph_get_nodes: $parent.graph, as: nodes}
      - {hip.graph_child_graph_node_get_graph: "$nodes[0]", as: child}
      - test.mistake: {says: belongs to a node, steps: [hip.graph_destroy: $child]}
      - hip.graph_destroy: $parent.graph
      - hip.graph_destroy: $g.graph
      - test.mistake: {says: already freed, steps: [hip.graph_node_get_type: $g.node]}
      - test.mistake: {says: already freed, steps: [hip.graph_node_get_type: $parent.node]}

  - name: user-object-references
    steps:
      - {callback.create: {}, as: destructor}
      - {hip.user_object_create: $destructor, as: object}
      - {hip.graph_create: {}, as: g}
      - hip.graph_retain_user_object: {graph: $g, object: $object, flags: move}
      - test.mistake: {says: but the plan has 0, steps: [hip.user_object_release: $object]}
      - hip.graph_destroy: $g
      - test.mistake: {says: already freed, steps: [hip.user_object_retain: $object]}

  - name: runner-does-not-disturb-a-capture
    description: The first case is this worker's first use of the last GPU, and of a hold.
    matrix: {mode: [global, thread_local, relaxed]}
    steps:
      - {hip.malloc: 4KiB, as: data}
      - {hip.host_malloc: 4KiB, as: pinned}
      - {hip.stream_create: {}, as: s}
      - {hip.stream_create: non_blocking, as: other}
      - hip.stream_begin_capture: {stream: $s, mode: $mode}
      - hip.set_device: $machine.gpus[-1]
      - hip.set_device: 0
      - kernel.run: {builtin: fill, args: [$pinned, 1, 1024], stream: $s}
      - kernel.run: {source: 'extern "C" __global__ void k() {}', name: k, grid: 1, block: 1, args: [], stream: $s}
      - buffer.fill: {buffer: $data, byte: 3}
      - parallel: {in: [1], steps: [buffer.expect: {buffer: $data, byte: 3}]}
      - measure.copy: {dst: $pinned, src: $data, repeats: 1}
      - test.mistake: {says: this stream is capturing, steps: [stream.hold: $s]}
      - {stream.hold: $other, as: hold}
      - buffer.expect: {buffer: $data, byte: 3}
      - stream.release: $hold
      - {hip.stream_get_capture_info_v2: $s, as: info}
      - test.mistake: {says: still recording, steps: [hip.graph_destroy: $info.graph]}
      - {hip.stream_end_capture: $s, as: g}
      - {hip.graph_get_nodes: $g, as: nodes}
      - assert: len(nodes) == 2

  - name: ends-while-capturing
    description: Each case would refuse the next one's allocation, or its capture.
    matrix:
      mode: [global, thread_local, relaxed]
      stream: [created, per_thread]
    steps:
      - {hip.malloc: 4KiB, as: data}
      - {hip.stream_create: {}, as: stream, if: stream == 'created'}
      - hip.stream_begin_capture: {stream: $stream, mode: $mode}
      - {hip.memset_async: {buffer: $data, byte: 1, stream: $stream}, expect_status: success}
      - test.print_process:

  - name: graph-memory
    steps:
      - {hip.graph_create: {}, as: maker}
      - {hip.graph_add_mem_alloc_node: {graph: $maker, params: {size: 4KiB}}, as: added}
      - let: {buffer: $added.params.buffer}
      - {hip.graph_instantiate: $maker, as: making}
      - test.mistake: {says: has none now, steps: [buffer.fill: {buffer: $buffer, byte: 1}]}
      - test.mistake: {says: has none now, steps: [hip.free: $buffer]}
      - hip.graph_launch: $making
      - hip.device_synchronize:
      - {call: {procedure: setter, with: {buffer: $buffer}}, as: user}
      - {hip.graph_instantiate: $user.graph, as: using}
      - hip.free: $buffer
      - test.mistake: {says: no launch has allocated, steps: [hip.graph_launch: $using]}
      - hip.graph_launch: $making
      - hip.graph_launch: $using
      - hip.device_synchronize:
      - buffer.expect: {buffer: $buffer, byte: 1}

  - name: thread-leaves-a-capture
    steps:
      - {hip.stream_create: {}, as: s}
      - parallel: {in: [1], steps: [{hip.stream_begin_capture: $s, expect_status: success}]}
