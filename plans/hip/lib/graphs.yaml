# yaml-language-server: $schema=../../../schemas/plan.schema.json
version: 1
description: Procedures that the plans about graphs share. For `import`.

procedures:
  zeroed:
    description: Device memory that holds zeros.
    params: {size: 4KiB}
    steps:
      - hip.malloc: $size
        as: buffer
      - buffer.fill: {buffer: $buffer, byte: 0}
    result: $buffer
  launch:
    description: Runs an instance of a graph to its end.
    params: [exec]
    steps:
      - hip.graph_launch: $exec
      - hip.device_synchronize:
  run:
    description: Instantiates a graph and runs it. Gives the instance.
    params: [graph]
    steps:
      - hip.graph_instantiate: $graph
        as: exec
      - call: {procedure: launch, with: {exec: $exec}}
    result: $exec
