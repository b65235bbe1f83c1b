name: hip-graphs
description: >
  The shape of a graph, and cloning, instantiating, launching and updating it.

import: [lib/graphs.yaml]

procedures:
  setter:
    description: A graph of one node, which sets every byte of a buffer.
    params: [buffer, byte]
    steps:
      - hip.graph_create:
        as: graph
      - hip.graph_add_memset_node: {graph: $graph, params: {dst: $buffer, value: $byte}}
        as: node
    result: {graph: $graph, node: $node}
  run_once:
    params: [graph]
    steps:
      - call: {procedure: run, with: {graph: $graph}}
        as: exec
      - hip.graph_exec_destroy: $exec

tests:
  - name: lists-its-nodes-and-edges
    steps:
      - hip.graph_create:
        as: g
      - hip.graph_get_nodes: $g
        as: nodes
      - assert: nodes == []
      - hip.graph_add_empty_node: $g
        as: top
      - hip.graph_add_empty_node: {graph: $g, after: $top}
        as: left
      - hip.graph_add_empty_node: {graph: $g, after: $top}
        as: right
      - hip.graph_add_empty_node: {graph: $g, after: [$left, $right]}
        as: bottom
      - hip.graph_get_nodes: $g
        as: nodes
      - hip.graph_get_nodes: {graph: $g, count: 2}
        as: fewer
      - hip.graph_get_nodes: {graph: $g, count: 9}
        as: with_room_to_spare
      - hip.graph_get_root_nodes: $g
        as: roots
      - hip.graph_get_edges: $g
        as: edges
      - hip.graph_node_get_dependencies: $bottom
        as: before_bottom
      - hip.graph_node_get_dependent_nodes: $top
        as: after_top
      - hip.graph_node_get_type: $top
        as: type
      - assert:
          - len(nodes) == 4 and set(nodes) == set([top, left, right, bottom])
          - fewer == nodes[:2] and with_room_to_spare == nodes
          - roots == [top]
          - len(edges) == 4
          - all(e in edges for e in [[top, left], [top, right], [left, bottom], [right, bottom]])
          - set(before_bottom) == set([left, right])
          - set(after_top) == set([left, right])
          - type == 'empty'

  - name: edges-set-the-order
    description: The nodes are added in the reverse of the order that the edges then give them.
    steps:
      - hip.graph_create:
        as: g
      - repeat:
          in: $range(3)
          steps:
            - callback.create:
              as: callback
            - hip.graph_add_host_node: {graph: $g, params: {callback: $callback}}
              as: node
          result: {callback: $callback, node: $node}
        as: added
      - let: {n: "$[each.node for each in added]"}
      - hip.graph_add_dependencies: {graph: $g, sources: "$[n[2], n[1]]", targets: "$[n[1], n[0]]"}
      - call: {procedure: run_once, with: {graph: $g}}
      - assert: "[each.callback.order for each in added] == [[2], [1], [0]]"
      - hip.graph_remove_dependencies: {graph: $g, sources: "$n[2]", targets: "$n[1]"}
      - hip.graph_get_edges: $g
        as: edges
      - assert: edges == [[n[1], n[0]]]

  - name: destroyed-node-does-not-run
    steps:
      - call: {procedure: zeroed}
        as: buffer
      - call: {procedure: setter, with: {buffer: $buffer, byte: 1}}
        as: first
      - hip.graph_add_memset_node:
          {graph: $first.graph, after: $first.node, params: {dst: $buffer, value: 2}}
        as: second
      - hip.graph_destroy_node: $second
      - hip.graph_get_edges: $first.graph
        as: edges
      - assert: edges == []
      - call: {procedure: run_once, with: {graph: $first.graph}}
      - buffer.expect: {buffer: $buffer, byte: 1}

  - name: clone-is-independent
    steps:
      - call: {procedure: zeroed}
        as: buffer
      - call: {procedure: setter, with: {buffer: $buffer, byte: 1}}
        as: original
      - hip.graph_clone: $original.graph
        as: clone
      - hip.graph_node_find_in_clone: {node: $original.node, clone: $clone}
        as: copy
      - hip.graph_get_nodes: $clone
        as: nodes
      - assert: nodes == [copy] and copy != original.node
      - hip.graph_memset_node_set_params: {node: $copy, params: {dst: $buffer, value: 2}}
      - call: {procedure: run_once, with: {graph: $original.graph}}
      - buffer.expect: {buffer: $buffer, byte: 1}
      - hip.graph_add_empty_node: $original.graph
        as: later
      - hip.graph_node_find_in_clone: {node: $later, clone: $clone}
        expect_status: hipErrorInvalidValue
      - hip.graph_destroy: $original.graph
      - call: {procedure: run_once, with: {graph: $clone}}
      - buffer.expect: {buffer: $buffer, byte: 2}

  - name: instance-outlives-its-graph
    matrix:
      how: [plain, with_flags, with_params]
      stream: [null, per_thread, created]
    steps:
      - call: {procedure: zeroed}
        as: buffer
      - call: {procedure: setter, with: {buffer: $buffer, byte: 7}}
        as: g
      - hip.stream_create:
        as: stream
        if: stream == 'created'
      - hip.graph_instantiate: $g.graph
        as: exec
        if: how == 'plain'
      - hip.graph_instantiate_with_flags: $g.graph
        as: exec
        if: how == 'with_flags'
      - hip.graph_instantiate_with_params: $g.graph
        as: exec
        if: how == 'with_params'
      - hip.graph_destroy: $g.graph
      - hip.graph_upload: {exec: $exec, stream: $stream}
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $buffer, byte: 0}
        label: an upload runs nothing
      - repeat:
          in: $range(2)
          steps:
            - hip.graph_launch: {exec: $exec, stream: $stream}
            - hip.stream_synchronize: $stream
            - buffer.expect: {buffer: $buffer, byte: 7}
            - buffer.fill: {buffer: $buffer, byte: 0}

  - name: instance-keeps-its-flags
    steps:
      - hip.graph_create:
        as: g
      - hip.graph_instantiate_with_flags: {graph: $g, flags: auto_free_on_launch}
        as: exec
      - hip.graph_exec_get_flags: $exec
        as: flags
      - assert: has_flag(flags, 'auto_free_on_launch')

  - name: launch-is-in-stream-order
    steps:
      - hip.host_malloc: 4KiB
        as: seen
      - buffer.fill: {buffer: $seen, byte: 0}
      - call: {procedure: zeroed}
        as: buffer
      - call: {procedure: setter, with: {buffer: $buffer, byte: 2}}
        as: g
      - hip.graph_instantiate: $g.graph
        as: exec
      - hip.stream_create:
        as: s
      - callback.create: {sleep: 20ms}
        as: delay
      - hip.launch_host_func: {stream: $s, callback: $delay}
      - hip.memset_async: {buffer: $buffer, byte: 1, stream: $s}
      - hip.graph_launch: {exec: $exec, stream: $s}
      - hip.memcpy_async: {dst: $seen, src: $buffer, stream: $s}
      - hip.stream_synchronize: $s
      - buffer.expect: {buffer: $seen, byte: 2}

  - name: disabled-node-does-not-run
    steps:
      - call: {procedure: zeroed}
        as: buffer
      - call: {procedure: setter, with: {buffer: $buffer, byte: 7}}
        as: g
      - hip.graph_instantiate: $g.graph
        as: exec
      - repeat:
          in: [false, true]
          for: enabled
          steps:
            - hip.graph_node_set_enabled: {exec: $exec, node: $g.node, enabled: $enabled}
            - hip.graph_node_get_enabled: {exec: $exec, node: $g.node}
              as: found
            - assert: found == enabled
            - call: {procedure: launch, with: {exec: $exec}}
            - buffer.expect: {buffer: $buffer, byte: $(7 if enabled else 0)}

  - name: update-takes-new-parameters
    steps:
      - call: {procedure: zeroed}
        as: buffer
      - call: {procedure: setter, with: {buffer: $buffer, byte: 1}}
        as: old
      - call: {procedure: setter, with: {buffer: $buffer, byte: 2}}
        as: new
      - hip.graph_instantiate: $old.graph
        as: exec
      - hip.graph_exec_update: {exec: $exec, graph: $new.graph}
        as: update
      - assert: update.result == 'success'
      - call: {procedure: launch, with: {exec: $exec}}
      - buffer.expect: {buffer: $buffer, byte: 2}

  - name: identical-update
    description: A graph can always update its own instance, even with a 2D memset in it.
    xfail:
      if: machine.vendor == 'amd' and machine.runtime_version[:2] == [6, 3]
      reason: ROCm checks a 2D memset against a width and height that only a pitched allocation has
      match: error_parameters_changed
    steps:
      - hip.malloc: 1MiB
        as: b
      - hip.stream_create:
        as: s
      - hip.stream_begin_capture: $s
      - hip.memset_2d_async: {buffer: $b, pitch: 1024, width: 512, height: 8, byte: 0, stream: $s}
      - hip.memset_async: {buffer: $b, byte: 0, stream: $s}
      - hip.stream_end_capture: $s
        as: g
      - hip.graph_instantiate: $g
        as: x
      - hip.graph_exec_update: {exec: $x, graph: $g}
        expect_status: success

  - name: update-says-why-it-is-refused
    steps:
      - call: {procedure: zeroed}
        as: buffer
      - call: {procedure: setter, with: {buffer: $buffer, byte: 1}}
        as: g
      - hip.graph_instantiate: $g.graph
        as: exec
      - hip.graph_create:
        as: other
      - hip.graph_add_empty_node: $other
        as: empty
      - hip.graph_exec_update: {exec: $exec, graph: $other}
        expect_status: hipErrorGraphExecUpdateFailure
        as: update
      - assert: update.result == 'error_node_type_changed' and update.error_node == empty
      - hip.graph_add_empty_node: $g.graph
      - hip.graph_exec_update: {exec: $exec, graph: $g.graph}
        expect_status: hipErrorGraphExecUpdateFailure
        as: update
      - assert: update.result == 'error_topology_changed'

  - name: prints-as-dot
    requires: {os: linux}
    steps:
      - call: {procedure: zeroed}
        as: buffer
      - call: {procedure: setter, with: {buffer: $buffer, byte: 1}}
        as: g
      - exec: [mktemp]
        as: made
      - let: {file: $made.stdout.strip()}
      - hip.graph_debug_dot_print: {graph: $g.graph, file: $file, flags: verbose}
      - exec: [sh, -c, 'cat "$0" && rm "$0"', $file]
        as: dot
      - assert: "'digraph' in dot.stdout and 'MEMSET' in dot.stdout"
      - hip.graph_debug_dot_print: {graph: $g.graph, file: '$f"{file}/graph.dot"'}
        expect_status: hipErrorOperatingSystem

  - name: refuses-bad-edges
    steps:
      - hip.graph_create:
        as: g
      - hip.graph_add_empty_node: $g
        as: a
      - hip.graph_add_empty_node: {graph: $g, after: $a}
        as: b
      - hip.graph_create:
        as: other
      - hip.graph_add_empty_node: $other
        as: stranger
      - repeat:
          in: [[$a, $a], [$a, $b], [$a, $stranger], [$a, null]]
          for: edge
          steps:
            - hip.graph_add_dependencies: {graph: $g, sources: "$edge[:1]", targets: "$edge[1:]"}
              expect_status: hipErrorInvalidValue
      - hip.graph_remove_dependencies: {graph: $g, sources: $b, targets: $a}
        expect_status: hipErrorInvalidValue
      - hip.graph_add_dependencies: {graph: $g, sources: $b, targets: $a}
      - hip.graph_instantiate: $g
        expect_status: hipErrorInvalidValue
        label: a cycle

  - name: refuses-bad-arguments
    steps:
      - hip.graph_create:
        as: g
      - hip.graph_add_empty_node: $g
        as: empty
      - hip.graph_instantiate: $g
        as: exec
      - {hip.graph_create: {flags: 1}, expect_status: &invalid hipErrorInvalidValue}
      - {hip.graph_create: {graph: null}, expect_status: *invalid}
      - {hip.graph_destroy: null, expect_status: *invalid}
      - {hip.graph_clone: null, expect_status: *invalid}
      - {hip.graph_add_empty_node: null, expect_status: *invalid}
      - {hip.graph_destroy_node: null, expect_status: *invalid}
      - {hip.graph_node_get_type: null, expect_status: *invalid}
      - {hip.graph_get_nodes: null, expect_status: *invalid}
      - {hip.graph_get_root_nodes: null, expect_status: *invalid}
      - {hip.graph_get_edges: null, expect_status: *invalid}
      - {hip.graph_node_get_dependencies: null, expect_status: *invalid}
      - {hip.graph_node_get_dependent_nodes: null, expect_status: *invalid}
      - {hip.graph_instantiate: null, expect_status: *invalid}
      - {hip.graph_instantiate_with_flags: {graph: $g, flags: 0x100}, expect_status: *invalid}
      - {hip.graph_instantiate_with_params: null, expect_status: *invalid}
      - {hip.graph_upload: null, expect_status: *invalid}
      - {hip.graph_launch: null, expect_status: *invalid}
      - {hip.graph_exec_update: {exec: $exec, graph: null}, expect_status: *invalid}
      - {hip.graph_exec_destroy: null, expect_status: *invalid}
      - {hip.graph_node_get_enabled: {exec: $exec, node: $empty}, expect_status: *invalid}
      - hip.graph_node_set_enabled: {exec: $exec, node: $empty, enabled: false}
        expect_status: *invalid
