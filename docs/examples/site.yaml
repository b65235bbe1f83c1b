# planrunner run docs/examples/site.yaml --plugin docs/examples/site_steps.py
tests:
  - name: pages-are-aligned
    steps:
      - numa.alloc: 1MiB
        as: buffer
      - site.expect_aligned: {buffer: $buffer, to: 4KiB}

  - name: links-are-full-width
    matrix:
      gpu: $machine.gpus
    steps:
      - site.link_width: $gpu
        as: lanes
      - assert: lanes == 16

  - name: a-clone-has-the-same-bytes
    steps:
      - {hip.stream_create: {}, as: stream}
      - {hip.malloc: 1MiB, as: original}
      - buffer.fill: {buffer: $original, seed: 1}
      - {site.clone: {buffer: $original, stream: $stream}, as: copy}
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $copy, seed: 1}
