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
