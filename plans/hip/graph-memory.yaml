name: hip-graph-memory
description: >
  Memory that graphs allocate and free. The GPU keeps it for later graphs, so each case has a new
  process, and the cases are few.

import: [lib/graphs.yaml]

defaults:
  requires: {pools: true}

tests:
  - name: lasts-from-one-graph-to-another
    steps:
      - {hip.graph_create: {}, as: maker}
      - {hip.graph_add_mem_alloc_node: {graph: $maker, params: {size: 2MiB}}, as: added}
      - let: {buffer: $added.params.buffer}
      - hip.graph_add_memset_node: {graph: $maker, after: $added.node, params: {dst: $buffer, value: 7}}
      - {hip.graph_mem_alloc_node_get_params: $added.node, as: found}
      - assert: found.size == 2MiB and found.buffer.address == buffer.address
      - {call: {procedure: run, with: {graph: $maker}}, as: making}
      - buffer.expect: {buffer: $buffer, byte: 7}
      - {hip.device_get_graph_mem_attribute: used_mem_current, as: used}
      - assert: used >= 2MiB

      - {hip.graph_create: {}, as: freer}
      - {hip.graph_add_mem_free_node: {graph: $freer, buffer: $buffer}, as: node}
      - {hip.graph_mem_free_node_get_params: $node, as: freed}
      - assert: freed.address == buffer.address
      - {call: {procedure: run, with: {graph: $freer}}, as: freeing}
      - hip.device_graph_mem_trim:
      - {hip.device_get_graph_mem_attribute: reserved_mem_current, as: reserved}
      - {hip.device_get_graph_mem_attribute: used_mem_high, as: high}
      - assert: reserved == 0 and high >= 2MiB
      - hip.device_set_graph_mem_attribute: used_mem_high
      - {hip.device_get_graph_mem_attribute: used_mem_high, as: high}
      - assert: high == 0

  - name: lasts-for-one-launch
    description: Three ways to allocate and free inside one graph. Each graph runs twice.
    steps:
      - {hip.host_malloc: 4KiB, as: out}
      - {hip.stream_create: {}, as: s}
      - hip.stream_begin_capture: $s
      - {hip.malloc_async: {size: 4KiB, stream: $s}, as: scratch}
      - hip.memset_async: {buffer: $scratch, byte: 7, stream: $s}
      - hip.memcpy_async: {dst: $out, src: $scratch, stream: $s}
      - hip.free_async: {buffer: $scratch, stream: $s}
      - {hip.stream_end_capture: $s, as: captured}
      - repeat:
          in: [general, driver]
          for: style
          steps:
            - {hip.graph_create: {}, as: g}
            - {hip.graph_add_node: {graph: $g, params: {type: mem_alloc, params: {size: 4KiB}}}, as: alloc}
            - {hip.graph_mem_alloc_node_get_params: $alloc, as: found}
            - hip.graph_add_memset_node: {graph: $g, after: $alloc, params: {dst: $found.buffer, value: 7}}
              as: memset
            - hip.graph_add_memcpy_node_1d: {graph: $g, after: $memset, dst: $out, src: $found.buffer}
              as: copy
            - hip.graph_add_node: {graph: $g, after: $copy, params: {type: mem_free, params: $found.buffer}}
              if: style == 'general'
            - hip.drv_graph_add_mem_free_node: {graph: $g, after: $copy, buffer: $found.buffer}
              if: style == 'driver'
          result: $g
        as: built
      - repeat:
          in: $([captured] + built)
          for: graph
          steps:
            - {call: {procedure: run, with: {graph: $graph}}, as: exec}
            - buffer.fill: {buffer: $out, byte: 0}
            - hip.graph_launch: $exec
            - hip.device_synchronize:
            - buffer.expect: {buffer: $out, byte: 7}
      - hip.device_graph_mem_trim:
      - {hip.device_get_graph_mem_attribute: reserved_mem_current, as: reserved}
      - assert: reserved == 0

  - name: refuses-bad-arguments
    steps:
      - {hip.graph_create: {}, as: g}
      - {hip.graph_add_mem_alloc_node: {graph: null, params: {size: 4KiB}}, expect_status: &invalid hipErrorInvalidValue}
      - {hip.graph_add_mem_free_node: {graph: $g, buffer: null}, expect_status: *invalid}
      - {hip.drv_graph_add_mem_free_node: {graph: $g, buffer: null}, expect_status: *invalid}
      - {hip.graph_mem_alloc_node_get_params: null, expect_status: *invalid}
      - {hip.graph_mem_free_node_get_params: null, expect_status: *invalid}
      - {hip.device_get_graph_mem_attribute: 99, expect_status: *invalid}
      - {hip.device_set_graph_mem_attribute: used_mem_current, expect_status: *invalid}
      - {hip.device_set_graph_mem_attribute: {attribute: used_mem_high, value: 1}, expect_status: *invalid}
      - {hip.device_graph_mem_trim: -1, expect_status: hipErrorInvalidDevice}
