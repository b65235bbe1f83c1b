name: hip-capture
description: Recording a stream's work in a graph, and what is refused meanwhile.

import: [lib/graphs.yaml]

tests:
  - name: records-and-does-not-run
    matrix:
      mode: [global, thread_local, relaxed]
      stream: [created, per_thread]
    steps:
      - {call: {procedure: zeroed}, as: data}
      - {hip.host_malloc: 4KiB, as: out}
      - {callback.create: {}, as: callback}
      - {hip.stream_create: {}, as: stream, if: stream == 'created'}
      - hip.stream_begin_capture: {stream: $stream, mode: $mode}
      - kernel.run: {builtin: fill, args: [$data, 5, 1024], stream: $stream}
      - hip.memcpy_async: {dst: $out, src: $data, stream: $stream}
      - hip.launch_host_func: {stream: $stream, callback: $callback}
      - buffer.expect: {buffer: $data, byte: 0}
      - {hip.stream_is_capturing: $stream, as: during}
      - {hip.stream_end_capture: $stream, as: g}
      - {hip.stream_is_capturing: $stream, as: afterwards}
      - {hip.graph_get_nodes: $g, as: nodes}
      - assert: during == 'active' and afterwards == 'none'
      - assert: len(nodes) == 3 and callback.calls == 0
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: $out, value: 5}
      - callback.expect: $callback

  - name: events-fork-and-join
    steps:
      - {call: {procedure: zeroed}, as: a}
      - {call: {procedure: zeroed}, as: b}
      - {call: {procedure: zeroed}, as: total}
      - {hip.stream_create: {}, as: main}
      - {hip.stream_create: {}, as: side}
      - {hip.event_create: {}, as: fork}
      - {hip.event_create: {}, as: join}
      - hip.stream_begin_capture: $main
      - hip.event_record: {event: $fork, stream: $main}
      - hip.stream_wait_event: {stream: $side, event: $fork}
      - {hip.stream_get_capture_info: $main, as: of_main}
      - {hip.stream_get_capture_info: $side, as: of_side}
      - assert: of_side.status == 'active' and of_side.id == of_main.id
      - kernel.run: {builtin: fill, args: [$a, 1, 1024], stream: $main}
      - kernel.run: {builtin: fill, args: [$b, 2, 1024], stream: $side}
      - hip.event_record: {event: $join, stream: $side}
      - hip.stream_wait_event: {stream: $main, event: $join}
      - kernel.run: {builtin: add, args: [$a, $b, $total, 1024], stream: $main}
      - {hip.stream_end_capture: $main, as: g}
      - {hip.graph_get_root_nodes: $g, as: roots}
      - {hip.graph_get_edges: $g, as: edges}
      - assert: len(roots) == 2 and len(edges) == 2
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: $total, value: 3}

  - name: takes-a-node-made-by-hand
    steps:
      - {call: {procedure: zeroed}, as: data}
      - {call: {procedure: zeroed}, as: out}
      - {hip.stream_create: {}, as: s}
      - hip.stream_begin_capture: $s
      - hip.memset_async: {buffer: $data, byte: 1, stream: $s}
      - {hip.stream_get_capture_info_v2: $s, as: info}
      - assert: info.status == 'active' and len(info.after) == 1
      - hip.graph_add_memset_node: {graph: $info.graph, after: $info.after, params: {dst: $data, value: 2}}
        as: node
      - hip.stream_update_capture_dependencies: {stream: $s, after: $node, flags: set_capture_dependencies}
      - {hip.stream_get_capture_info_v2: $s, as: updated}
      - assert: updated.after == [node]
      - hip.memcpy_async: {dst: $out, src: $data, stream: $s}
      - {hip.stream_end_capture: $s, as: g}
      - assert: g == info.graph
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: $out, byte: 2}

  - name: extends-a-graph
    steps:
      - {call: {procedure: zeroed}, as: data}
      - {call: {procedure: zeroed}, as: out}
      - {hip.graph_create: {}, as: g}
      - {hip.graph_add_memset_node: {graph: $g, params: {dst: $data, value: 7}}, as: first}
      - {hip.stream_create: {}, as: s}
      - hip.stream_begin_capture_to_graph: {stream: $s, graph: $g, after: $first}
      - hip.memcpy_async: {dst: $out, src: $data, stream: $s}
      - {hip.stream_end_capture: $s, as: ended}
      - {hip.graph_node_get_dependent_nodes: $first, as: captured}
      - assert: ended == g and len(captured) == 1
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: $out, byte: 7}

  - name: relaxed-thread-may-allocate
    steps:
      - {hip.stream_create: {}, as: s}
      - hip.stream_begin_capture: $s
      - {hip.thread_exchange_stream_capture_mode: relaxed, as: at_first}
      - hip.malloc: 4KiB
      - {hip.thread_exchange_stream_capture_mode: $at_first, as: meanwhile}
      - assert: at_first == 'global' and meanwhile == 'relaxed'
      - hip.stream_end_capture: $s

  - name: thread-local-capture-is-one-threads
    steps:
      - {hip.stream_create: {}, as: s}
      - hip.stream_begin_capture: {stream: $s, mode: thread_local}
      - parallel:
          in: [other]
          steps:
            - {hip.malloc: 4KiB, expect_status: success}
      - {hip.stream_end_capture: $s, expect_status: success}

  - name: unsafe-call-invalidates
    steps:
      - {hip.stream_create: {}, as: s}
      - hip.stream_begin_capture: $s
      - {hip.malloc: 4KiB, expect_status: hipErrorStreamCaptureUnsupported}
      - {hip.stream_is_capturing: $s, as: status}
      - assert: status == 'invalidated'
      - {hip.stream_end_capture: $s, expect_status: hipErrorStreamCaptureInvalidated}

  - name: refuses-to-end-unjoined
    steps:
      - {call: {procedure: zeroed}, as: data}
      - {hip.stream_create: {}, as: main}
      - {hip.stream_create: {}, as: side}
      - {hip.event_create: {}, as: fork}
      - hip.stream_begin_capture: $main
      - hip.memset_async: {buffer: $data, byte: 1, stream: $main}
      - hip.event_record: {event: $fork, stream: $main}
      - hip.stream_wait_event: {stream: $side, event: $fork}
      - hip.memset_async: {buffer: $data, byte: 2, stream: $side}
      - {hip.stream_end_capture: $main, expect_status: hipErrorStreamCaptureUnjoined}

  - name: refuses-bad-arguments
    steps:
      - {hip.stream_create: {}, as: s}
      - {hip.stream_begin_capture: null, expect_status: hipErrorStreamCaptureUnsupported}
      - {hip.stream_begin_capture: {stream: $s, mode: 9}, expect_status: &invalid hipErrorInvalidValue}
      - {hip.stream_begin_capture_to_graph: {stream: $s, graph: null}, expect_status: *invalid}
      - {hip.stream_end_capture: $s, expect_status: hipErrorIllegalState}
      - {hip.stream_update_capture_dependencies: $s, expect_status: hipErrorIllegalState}
      - {hip.stream_is_capturing: {stream: $s, status: null}, expect_status: *invalid}
      - {hip.stream_get_capture_info: {stream: $s, status: null}, expect_status: *invalid}
      - {hip.stream_get_capture_info_v2: {stream: $s, status: null}, expect_status: *invalid}
      - hip.thread_exchange_stream_capture_mode: 9
        expect_status: *invalid
        if: machine.vendor == 'amd'  # CUDA takes any number.
      - hip.stream_begin_capture: $s
      - {hip.stream_begin_capture: $s, expect_status: hipErrorIllegalState}
