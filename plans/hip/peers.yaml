# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
name: hip-peers
description: The answers about a pair of GPUs agree, and peer access lets a kernel reach the peer.

params:
  absent: $len(machine.gpus)  # The first number that is no GPU's.

tests:
  - name: links
    requires: {gpus: 2}
    matrix:
      gpu: $machine.gpus
      peer: $[g for g in machine.gpus if g != gpu]
    steps:
      - hip.device_can_access_peer: {device: $gpu, peer: $peer}
        as: can
      - hip.device_get_p2p_attribute: {attribute: access_supported, device: $gpu, peer: $peer}
        as: supported
      - assert: supported == int(can)

  - name: link-type
    description: A link is PCIe or xGMI, and is the same from both ends.
    requires: {gpus: 2, vendor: amd}
    matrix:
      peer: $machine.gpus[1:]
    steps:
      - hip.ext_get_link_type_and_hop_count: {device: 0, peer: $peer}
        as: there
      - hip.ext_get_link_type_and_hop_count: {device: $peer, peer: 0}
        as: back
      - assert: ["there.link_type in [2, 4]", there.hops >= 1, there == back]
      - hip.ext_get_link_type_and_hop_count: {device: 0, peer: $absent}
        expect_status: hipErrorInvalidDevice

  - name: no-peer-is-refused
    tags: [negative]
    steps:
      - hip.device_can_access_peer: {device: 0, peer: 0}
        as: can
      - assert: {that: not can, message: a GPU counts as its own peer}
      - hip.device_can_access_peer: {device: 0, peer: $absent}
        expect_status: hipErrorInvalidDevice
      - hip.device_enable_peer_access: $absent
        expect_status: hipErrorInvalidDevice
      - hip.device_disable_peer_access: $absent
        expect_status: hipErrorInvalidDevice
      - repeat:
          for: peer
          in: [0, $absent]
          steps:
            - hip.device_get_p2p_attribute: {attribute: access_supported, device: 0, peer: $peer}
              expect_status: hipErrorInvalidDevice

  - name: access
    description: Access can be enabled once and disabled once. Meanwhile a kernel reads the peer.
    requires: {gpus: 2}
    steps:
      - hip.device_can_access_peer: {device: 0, peer: 1}
        as: can
      - skip: GPU 0 cannot reach GPU 1
        if: not can
      - hip.device_disable_peer_access: 1
        expect_status: hipErrorPeerAccessNotEnabled
      - hip.device_enable_peer_access: 1
      - hip.device_enable_peer_access: 1
        expect_status: hipErrorPeerAccessAlreadyEnabled
      - hip.set_device: 1
      - hip.malloc: 4KiB
        as: remote
      - buffer.fill: {buffer: $remote, ramp: {start: 1, step: 1}}
      - hip.set_device: 0
      - hip.malloc: 4KiB
        as: local
      - kernel.run: {builtin: copy, args: [$remote, $local, 1024]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $local, ramp: {start: 1, step: 1}}
      - hip.device_disable_peer_access: 1
      - hip.device_disable_peer_access: 1
        expect_status: hipErrorPeerAccessNotEnabled
