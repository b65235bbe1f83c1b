name: hip-graph-nodes
description: >
  Each type of node does its work, and gives its parameters back. A change to the node reaches only
  later instances, and a change to an instance reaches only that instance.

import: [lib/graphs.yaml]

procedures:
  filled:
    params: {byte: 0, kind: device}
    steps:
      - buffer.alloc: {size: 4KiB, kind: $kind}
        as: buffer
      - buffer.fill: {buffer: $buffer, byte: $byte}
    result: $buffer
  kernel:
    params: [name]
    steps:
      - kernel.compile: {builtin: $name}
        as: image
      - hip.module_load_data: $image
        as: module
      - hip.module_get_function: {module: $module, name: $name}
        as: function
    result: $function

tests:
  - name: kernel
    steps:
      - {call: {procedure: filled}, as: out}
      - {call: {procedure: kernel, with: {name: fill}}, as: fill}
      - {hip.graph_create: {}, as: g}
      - hip.graph_add_kernel_node:
          graph: $g
          params: {function: $fill, grid: 2, block: 64, args: [$out, 1.0, {uint64: 1024}]}
        as: node
      - {hip.graph_node_get_type: $node, as: type}
      - {hip.graph_kernel_node_get_params: $node, as: found}
      - assert: type == 'kernel' and found.function == fill
      - assert: "[found.grid.x, found.grid.y, found.block.x] == [2, 1, 64]"
      - {call: {procedure: run, with: {graph: $g}}, as: first}
      - buffer.expect: {buffer: $out, value: 1}
      - hip.graph_kernel_node_set_params:
          node: $node
          params: {function: $fill, grid: 1, block: 64, args: [$out, 2.0, {uint64: 1024}]}
      - call: {procedure: launch, with: {exec: $first}}
      - buffer.expect: {buffer: $out, value: 1}
      - hip.graph_exec_kernel_node_set_params:
          exec: $first
          node: $node
          params: {function: $fill, grid: 1, block: 64, args: [$out, 3.0, {uint64: 1024}]}
      - call: {procedure: launch, with: {exec: $first}}
      - buffer.expect: {buffer: $out, value: 3}
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: $out, value: 2}

  - name: kernel-attributes
    steps:
      - {call: {procedure: filled}, as: out}
      - {call: {procedure: kernel, with: {name: fill}}, as: fill}
      - {hip.graph_create: {}, as: g}
      - let: {params: {function: $fill, grid: 1, block: 64, args: [$out, 1.0, {uint64: 1024}]}}
      - {hip.graph_add_kernel_node: {graph: $g, params: $params}, as: a}
      - {hip.graph_add_kernel_node: {graph: $g, params: $params}, as: b}
      - hip.graph_kernel_node_set_attribute: {node: $a, attribute: cooperative, value: true}
      - {hip.graph_kernel_node_get_attribute: {node: $a, attribute: cooperative}, as: set_one}
      - hip.graph_kernel_node_copy_attributes: {src: $a, dst: $b}
      - {hip.graph_kernel_node_get_attribute: {node: $b, attribute: cooperative}, as: copied}
      - assert: set_one and copied
      - hip.graph_kernel_node_set_attribute: {node: $a, attribute: 99, value: [0]}
        expect_status: hipErrorInvalidValue
      - hip.graph_kernel_node_get_attribute: {node: $a, attribute: 99}
        expect_status: hipErrorInvalidValue

  - name: copy-1d
    matrix:
      way: [[pinned, device], [device, pinned], [device, device], [pageable, device]]
    steps:
      - repeat:
          in: [1, 2, 3]
          for: byte
          steps:
            - {call: {procedure: filled, with: {byte: $byte, kind: "$way[0]"}}, as: source}
          result: $source
        as: src
      - {call: {procedure: filled, with: {kind: "$way[1]"}}, as: dst}
      - {hip.graph_create: {}, as: g}
      - {hip.graph_add_memcpy_node_1d: {graph: $g, dst: $dst, src: "$src[0]"}, as: node}
      - {call: {procedure: run, with: {graph: $g}}, as: first}
      - buffer.expect: {buffer: $dst, byte: 1}
      - hip.graph_memcpy_node_set_params_1d: {node: $node, dst: $dst, src: "$src[1]"}
      - hip.graph_exec_memcpy_node_set_params_1d: {exec: $first, node: $node, dst: $dst, src: "$src[2]"}
      - call: {procedure: launch, with: {exec: $first}}
      - buffer.expect: {buffer: $dst, byte: 3}
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: $dst, byte: 2}

  - name: copy-box
    description: The box is the first of the buffers' two rows.
    steps:
      - repeat:
          in: [1, 2, 3]
          for: byte
          steps:
            - {call: {procedure: filled, with: {byte: $byte, kind: pinned}}, as: source}
          result: {ptr: $source, pitch: 2KiB, ysize: 2}
        as: src
      - {call: {procedure: filled}, as: out}
      - let: {dst: {ptr: $out, pitch: 2KiB, ysize: 2}, row: "$out.slice(0, 2KiB)"}
      - {hip.graph_create: {}, as: g}
      - hip.graph_add_memcpy_node:
          graph: $g
          params: {src_ptr: "$src[0]", dst_ptr: $dst, extent: 2KiB, kind: host_to_device}
        as: node
      - {hip.graph_memcpy_node_get_params: $node, as: found}
      - assert: found.dst_ptr.ptr.address == out.address and found.extent.width == 2KiB
      - {call: {procedure: run, with: {graph: $g}}, as: first}
      - buffer.expect: {buffer: $row, byte: 1}
      - hip.graph_memcpy_node_set_params:
          node: $node
          params: {src_ptr: "$src[1]", dst_ptr: $dst, extent: 2KiB, kind: host_to_device}
      - hip.graph_exec_memcpy_node_set_params:
          exec: $first
          node: $node
          params: {src_ptr: "$src[2]", dst_ptr: $dst, extent: 2KiB, kind: host_to_device}
      - call: {procedure: launch, with: {exec: $first}}
      - buffer.expect: {buffer: $row, byte: 3}
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: $row, byte: 2}
      - buffer.expect: {buffer: "$out.slice(2KiB, 2KiB)", byte: 0}

  - name: memset
    matrix:
      element_size: [1, 2, 4]
    let: {type: '$f"uint{8 * element_size}"'}
    steps:
      - {call: {procedure: filled}, as: out}
      - {hip.graph_create: {}, as: g}
      - hip.graph_add_memset_node: {graph: $g, params: {dst: $out, element_size: $element_size, value: 1}}
        as: node
      - {hip.graph_memset_node_get_params: $node, as: found}
      - assert: found.value == 1 and found.element_size == element_size
      - assert: found.dst.address == out.address and found.width * element_size == out.size
      - {call: {procedure: run, with: {graph: $g}}, as: first}
      - buffer.expect: {buffer: $out, value: 1, type: $type}
      - hip.graph_memset_node_set_params:
          {node: $node, params: {dst: $out, element_size: $element_size, value: 2}}
      - hip.graph_exec_memset_node_set_params:
          {exec: $first, node: $node, params: {dst: $out, element_size: $element_size, value: 3}}
      - call: {procedure: launch, with: {exec: $first}}
      - buffer.expect: {buffer: $out, value: 3, type: $type}
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: $out, value: 2, type: $type}

  - name: memset-spares-the-gaps-between-rows
    steps:
      - {call: {procedure: filled}, as: out}
      - {hip.graph_create: {}, as: g}
      - hip.graph_add_memset_node:
          {graph: $g, params: {dst: $out, value: 9, width: 1KiB, pitch: 2KiB, height: 2}}
      - call: {procedure: run, with: {graph: $g}}
      - repeat:
          in: $range(4)
          for: part
          steps:
            - buffer.expect: {buffer: "$out.slice(part * KiB, KiB)", byte: $(0 if part % 2 else 9)}

  - name: host
    steps:
      - {callback.create: {}, as: a}
      - {callback.create: {}, as: b}
      - {callback.create: {}, as: c}
      - {hip.graph_create: {}, as: g}
      - {hip.graph_add_host_node: {graph: $g, params: {callback: $a}}, as: node}
      - {hip.graph_host_node_get_params: $node, as: found}
      - assert: found.callback == a
      - {call: {procedure: run, with: {graph: $g}}, as: first}
      - hip.graph_host_node_set_params: {node: $node, params: {callback: $b}}
      - hip.graph_exec_host_node_set_params: {exec: $first, node: $node, params: {callback: $c}}
      - call: {procedure: launch, with: {exec: $first}}
      - call: {procedure: run, with: {graph: $g}}
      - assert: "[a.order, c.order, b.order] == [[0], [1], [2]]"

  - name: child-graph
    description: The node has a copy of the child, which can be changed through the node.
    steps:
      - {call: {procedure: filled}, as: out}
      - {hip.graph_create: {}, as: child}
      - {hip.graph_add_memset_node: {graph: $child, params: {dst: $out, value: 1}}, as: original}
      - {hip.graph_create: {}, as: g}
      - {hip.graph_add_child_graph_node: {graph: $g, child: $child}, as: node}
      - hip.graph_memset_node_set_params: {node: $original, params: {dst: $out, value: 3}}
      - {call: {procedure: run, with: {graph: $g}}, as: first}
      - buffer.expect: {buffer: $out, byte: 1}
      - hip.graph_exec_child_graph_node_set_params: {exec: $first, node: $node, child: $child}
      - call: {procedure: launch, with: {exec: $first}}
      - buffer.expect: {buffer: $out, byte: 3}
      - {hip.graph_child_graph_node_get_graph: $node, as: embedded}
      - {hip.graph_get_nodes: $embedded, as: inner}
      - hip.graph_memset_node_set_params: {node: "$inner[0]", params: {dst: $out, value: 2}}
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: $out, byte: 2}

  - name: event-record
    description: Only an event that has been recorded has a time.
    steps:
      - {hip.event_create: {}, as: a}
      - {hip.event_create: {}, as: b}
      - {hip.event_create: {}, as: c}
      - {hip.graph_create: {}, as: g}
      - {hip.graph_add_event_record_node: {graph: $g, event: $a}, as: node}
      - {call: {procedure: run, with: {graph: $g}}, as: first}
      - hip.graph_event_record_node_set_event: {node: $node, event: $b}
      - {hip.graph_event_record_node_get_event: $node, as: found}
      - assert: found == b
      - hip.graph_exec_event_record_node_set_event: {exec: $first, node: $node, event: $c}
      - call: {procedure: launch, with: {exec: $first}}
      - {hip.event_elapsed_time: {start: $a, stop: $c}, expect_status: success}
      - {hip.event_elapsed_time: {start: $a, stop: $b}, expect_status: hipErrorInvalidHandle}
      - call: {procedure: run, with: {graph: $g}}
      - {hip.event_elapsed_time: {start: $a, stop: $b}, expect_status: success}

  - name: event-wait
    description: The graph's work comes after slow work on another stream.
    matrix:
      given_to: [new_node, node, instance]
    steps:
      - {hip.event_create: {}, as: never_recorded}
      - {hip.event_create: {}, as: event}
      - {hip.stream_create: non_blocking, as: other}
      - {hip.stream_create: non_blocking, as: s}
      - {callback.create: {sleep: 100ms}, as: slow}
      - {callback.create: {}, as: waiting}
      - {hip.graph_create: {}, as: g}
      - hip.graph_add_event_wait_node:
          {graph: $g, event: $(event if given_to == 'new_node' else never_recorded)}
        as: node
      - hip.graph_add_host_node: {graph: $g, after: $node, params: {callback: $waiting}}
      - hip.graph_event_wait_node_set_event: {node: $node, event: $event}
        if: given_to == 'node'
      - {hip.graph_instantiate: $g, as: exec}
      - hip.graph_exec_event_wait_node_set_event: {exec: $exec, node: $node, event: $event}
        if: given_to == 'instance'
      - {hip.graph_event_wait_node_get_event: $node, as: found}
      - assert: found == (never_recorded if given_to == 'instance' else event)
      - hip.launch_host_func: {stream: $other, callback: $slow}
      - hip.event_record: {event: $event, stream: $other}
      - hip.graph_launch: {exec: $exec, stream: $s}
      - hip.stream_synchronize: $s
      - assert: slow.order == [0] and waiting.order == [1]

  - name: any-type
    description: A chain of one node of each type, added through the one general call.
    steps:
      - {call: {procedure: filled}, as: data}
      - {call: {procedure: filled, with: {kind: pinned}}, as: out}
      - {call: {procedure: kernel, with: {name: fill}}, as: fill}
      - {callback.create: {}, as: callback}
      - {hip.event_create: {}, as: event}
      - {hip.graph_create: {}, as: child}
      - hip.graph_add_empty_node: $child
      - {hip.graph_create: {}, as: g}
      - repeat:
          in:
            - {type: memset, params: {dst: $data, value: 1}}
            - type: kernel
              params: {function: $fill, grid: 1, block: 64, args: [$data, 2.0, {uint64: 512}]}
            - type: memcpy
              params:
                copy: {src_ptr: [$data, 4KiB], dst_ptr: [$out, 4KiB], extent: 4KiB, kind: device_to_host}
            - {type: graph, params: $child}
            - {type: event_record, params: $event}
            - {type: wait_event, params: $event}
            - {type: host, params: {callback: $callback}}
          for: params
          steps:
            - {hip.graph_get_nodes: $g, as: earlier}
            - {hip.graph_add_node: {graph: $g, after: $earlier, params: $params}, as: node}
            - {hip.graph_node_get_type: $node, as: type}
            - assert: type == params.type
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: "$out.slice(0, 2KiB)", value: 2}
      - buffer.expect: {buffer: "$out.slice(2KiB, 2KiB)", byte: 1}
      - callback.expect: $callback

  - name: any-type-changes
    matrix:
      changed: [node, instance]
    steps:
      - {call: {procedure: filled}, as: out}
      - {hip.graph_create: {}, as: g}
      - {hip.graph_add_memset_node: {graph: $g, params: {dst: $out, value: 1}}, as: node}
      - let: {params: {type: memset, params: {dst: $out, value: 2}}}
      - hip.graph_node_set_params: {node: $node, params: $params}
        if: changed == 'node'
      - {hip.graph_instantiate: $g, as: exec}
      - hip.graph_exec_node_set_params: {exec: $exec, node: $node, params: $params}
        if: changed == 'instance'
      - call: {procedure: launch, with: {exec: $exec}}
      - buffer.expect: {buffer: $out, byte: 2}

  - name: driver-style-copy
    steps:
      - {hip.ctx_get_current: {}, as: context}
      - {call: {procedure: filled}, as: out}
      - repeat:
          in: [1, 2, 3]
          for: byte
          steps:
            - {call: {procedure: filled, with: {byte: $byte, kind: pinned}}, as: source}
          result: {src_host: $source, dst_device: $out, width_in_bytes: 4KiB}
        as: copies
      - {hip.graph_create: {}, as: g}
      - {hip.drv_graph_add_memcpy_node: {graph: $g, params: "$copies[0]", context: $context}, as: node}
      - {hip.drv_graph_memcpy_node_get_params: $node, as: found}
      - assert: found.dst_device.address == out.address and found.width_in_bytes == 4KiB
      - {call: {procedure: run, with: {graph: $g}}, as: first}
      - buffer.expect: {buffer: $out, byte: 1}
      - hip.drv_graph_memcpy_node_set_params: {node: $node, params: "$copies[1]"}
      - hip.drv_graph_exec_memcpy_node_set_params:
          {exec: $first, node: $node, params: "$copies[2]", context: $context}
      - call: {procedure: launch, with: {exec: $first}}
      - buffer.expect: {buffer: $out, byte: 3}
      - call: {procedure: run, with: {graph: $g}}
      - buffer.expect: {buffer: $out, byte: 2}
      - hip.drv_graph_add_memcpy_node: {graph: $g, params: null, context: $context}
        expect_status: &invalid hipErrorInvalidValue
      - {hip.drv_graph_memcpy_node_get_params: null, expect_status: *invalid}
      - {hip.drv_graph_memcpy_node_set_params: {node: $node, params: null}, expect_status: *invalid}
      - hip.drv_graph_exec_memcpy_node_set_params:
          {exec: null, node: $node, params: "$copies[0]", context: $context}
        expect_status: *invalid

  - name: driver-style-memset
    steps:
      - {hip.ctx_get_current: {}, as: context}
      - {call: {procedure: filled}, as: out}
      - {hip.graph_create: {}, as: g}
      - hip.drv_graph_add_memset_node: {graph: $g, params: {dst: $out, value: 1}, context: $context}
        as: node
      - {call: {procedure: run, with: {graph: $g}}, as: first}
      - buffer.expect: {buffer: $out, byte: 1}
      - hip.drv_graph_exec_memset_node_set_params:
          {exec: $first, node: $node, params: {dst: $out, value: 2}, context: $context}
      - call: {procedure: launch, with: {exec: $first}}
      - buffer.expect: {buffer: $out, byte: 2}
      - hip.drv_graph_add_memset_node: {graph: $g, params: null, context: $context}
        expect_status: *invalid
      - hip.drv_graph_exec_memset_node_set_params:
          {exec: null, node: $node, params: {dst: $out}, context: $context}
        expect_status: *invalid

  - name: refuses-bad-arguments
    steps:
      - {call: {procedure: filled}, as: out}
      - {hip.event_create: {}, as: event}
      - {callback.create: {}, as: callback}
      - {hip.graph_create: {}, as: g}
      - {hip.graph_add_memset_node: {graph: $g, params: {dst: $out}}, as: memset}
      - {hip.graph_instantiate: $g, as: x}
      - {hip.graph_add_kernel_node: {graph: $g, params: {}}, expect_status: any_error}
      - {hip.graph_add_memset_node: {graph: $g, params: null}, expect_status: *invalid}
      - {hip.graph_add_memset_node: {graph: $g, params: {dst: $out, element_size: 3}}, expect_status: *invalid}
      - {hip.graph_add_memcpy_node: {graph: $g, params: null}, expect_status: *invalid}
      - {hip.graph_add_memcpy_node_1d: {graph: $g, dst: null, src: $out}, expect_status: *invalid}
      - {hip.graph_add_host_node: {graph: $g, params: {callback: null}}, expect_status: *invalid}
      - {hip.graph_add_child_graph_node: {graph: $g, child: null}, expect_status: *invalid}
      - {hip.graph_add_event_record_node: {graph: $g, event: null}, expect_status: *invalid}
      - {hip.graph_add_event_wait_node: {graph: $g, event: null}, expect_status: *invalid}
      - {hip.graph_add_node: {graph: $g, params: null}, expect_status: *invalid}
      - {hip.graph_kernel_node_get_params: null, expect_status: *invalid}
      - {hip.graph_kernel_node_set_params: {node: null, params: {}}, expect_status: any_error}
      - {hip.graph_kernel_node_copy_attributes: {src: null, dst: null}, expect_status: *invalid}
      - {hip.graph_exec_kernel_node_set_params: {exec: $x, node: null, params: {}}, expect_status: any_error}
      - {hip.graph_memcpy_node_get_params: null, expect_status: *invalid}
      - {hip.graph_memcpy_node_set_params: {node: null, params: null}, expect_status: *invalid}
      - {hip.graph_memcpy_node_set_params_1d: {node: null, dst: $out, src: $out}, expect_status: *invalid}
      - {hip.graph_exec_memcpy_node_set_params: {exec: $x, node: null, params: null}, expect_status: *invalid}
      - hip.graph_exec_memcpy_node_set_params_1d: {exec: $x, node: null, dst: $out, src: $out}
        expect_status: *invalid
      - {hip.graph_memset_node_get_params: null, expect_status: *invalid}
      - {hip.graph_memset_node_set_params: {node: $memset, params: null}, expect_status: *invalid}
      - {hip.graph_exec_memset_node_set_params: {exec: $x, node: $memset, params: null}, expect_status: *invalid}
      - {hip.graph_host_node_get_params: null, expect_status: *invalid}
      - {hip.graph_host_node_set_params: {node: null, params: $callback}, expect_status: *invalid}
      - {hip.graph_exec_host_node_set_params: {exec: $x, node: null, params: $callback}, expect_status: *invalid}
      - {hip.graph_child_graph_node_get_graph: null, expect_status: *invalid}
      - {hip.graph_exec_child_graph_node_set_params: {exec: $x, node: null, child: $g}, expect_status: *invalid}
      - {hip.graph_event_record_node_get_event: $memset, expect_status: *invalid}
      - {hip.graph_event_record_node_set_event: {node: $memset, event: $event}, expect_status: *invalid}
      - hip.graph_exec_event_record_node_set_event: {exec: $x, node: $memset, event: $event}
        expect_status: *invalid
      - {hip.graph_event_wait_node_get_event: $memset, expect_status: *invalid}
      - {hip.graph_event_wait_node_set_event: {node: $memset, event: $event}, expect_status: *invalid}
      - hip.graph_exec_event_wait_node_set_event: {exec: $x, node: $memset, event: $event}
        expect_status: *invalid
