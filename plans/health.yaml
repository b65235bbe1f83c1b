# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: health
description: What the GPUs, the host and the kernel's log report of themselves. It loads no GPU.

# docs/health.md says where each limit comes from. What cannot be read is skipped, and says so.
params:
  - {name: gpus, type: count, description: "If null, at least one. Say 0 for a node with none."}
  - name: gpu_checks
    type: [text]
    choices: &gpu-checks [
      driver, kernel-log, ecc, sram, memory-repair, pcie-width, pcie-errors, pcie-replays,
      fabric, throttling, temperature, power, memory-in-use]
    default: *gpu-checks
  - name: host_checks
    type: [text]
    choices: &host-checks [kernel-log, ecc, infiniband]
    default: *host-checks
  - {name: log_window, type: duration, default: 2h}
  - name: bad_xids
    type: [count]
    default: [48, 56, 57, 58, 62, 63, 64, 65, 68, 69, 73, 74, 79, 80, 81, 92, 119, 120]
  - {name: most_ecc_corrected, type: count, description: "If null, any number."}
  - {name: most_ecc_uncorrected, type: count, default: 0}
  - {name: most_sram_corrected, type: count, default: 10000}
  - {name: most_sram_uncorrected, type: count, default: 0}
  - {name: most_remapped_rows, type: count, default: 512}
  - {name: most_retired_pages, type: count, default: 62}
  - {name: most_retired_pages_uncorrected, type: count, default: 15}
  - {name: least_pcie_width, type: count, description: "If null, all that each link's ends have."}
  - {name: most_pcie_uncorrected, type: count, default: 0}
  - {name: replay_window, type: duration, default: 100ms, max: 50s}
  - {name: least_fabric_links, type: count, description: "If null, as many as others of its model."}
  - name: bad_throttling
    type: [text]
    choices: [power_cap, thermal, hardware_slowdown, hardware_thermal, power_brake]
    default: [hardware_slowdown, hardware_thermal, power_brake]
  - {name: most_temperature, type: number, description: "In Celsius. If null, the GPU's own limit."}
  - {name: least_power_limit, type: share, default: 50%, description: Of the GPU's default limit.}
  - {name: most_used_bytes, type: size, description: Set it only where no job should be running.}
  - {name: most_host_ecc_corrected, type: count, description: "If null, any number."}
  - {name: infiniband_ports, type: count, description: How many must be active.}
  - {name: most_link_flaps, type: count, default: 5}

expect_machine:
  - gpus == null or len(machine.gpus) == gpus
  - gpus != null or len(machine.gpus) > 0

tests:
  - name: gpu
    matrix:
      gpu: $machine.gpus
      check: $gpu_checks
    steps:
      - call: {procedure: check-gpu, with: {gpu: $gpu, check: $check}}

  - name: host
    matrix:
      check: $host_checks
    steps:
      - call: {procedure: check-host, with: {check: $check}}

procedures:
  check-gpu:
    params: [gpu, check]
    steps:
      - gpu.health: $gpu
        as: now
      - {if: check == 'driver', call: {procedure: gpu-driver, with: {now: $now}}}
      - {if: check == 'kernel-log', call: {procedure: gpu-log, with: {now: $now}}}
      - {if: check == 'ecc', call: {procedure: gpu-ecc, with: {now: $now}}}
      - {if: check == 'sram', call: {procedure: gpu-sram, with: {now: $now}}}
      - {if: check == 'memory-repair', call: {procedure: gpu-memory-repair, with: {now: $now}}}
      - {if: check == 'pcie-width', call: {procedure: pcie-width, with: {now: $now}}}
      - {if: check == 'pcie-errors', call: {procedure: pcie-errors, with: {now: $now}}}
      - {if: check == 'pcie-replays', call: {procedure: pcie-replays, with: {now: $now, gpu: $gpu}}}
      - {if: check == 'fabric', call: {procedure: gpu-fabric, with: {now: $now, gpu: $gpu}}}
      - {if: check == 'throttling', call: {procedure: gpu-throttling, with: {now: $now}}}
      - {if: check == 'temperature', call: {procedure: gpu-temperature, with: {now: $now}}}
      - {if: check == 'power', call: {procedure: gpu-power, with: {now: $now}}}
      - {if: check == 'memory-in-use', call: {procedure: gpu-memory-in-use, with: {now: $now}}}

  check-host:
    params: [check]
    steps:
      - {if: check == 'kernel-log', call: host-log}
      - {if: check == 'ecc', call: host-ecc}
      - {if: check == 'infiniband', call: infiniband}

  needs:
    description: Skip the case if none of these figures is known.
    params: [now, figures, what]
    steps:
      - skip: '$f"{what} cannot be read: {now.why_unknown}"'
        if: all(figure == null for figure in figures)

  gpu-driver:
    params: [now]
    steps:
      - call: {procedure: needs, with: {now: $now, figures: [$now.faults], what: the driver's state}}
      - assert: {that: "now.faults == []", message: the driver reports a fault}

  faults-in-log:
    description: Gives each recent line that tells of a bad Xid or of amdgpu resetting a GPU.
    steps:
      - system.log: $log_window
        as: log
    result: >-
      $[line for line in log
      if int(search('NVRM: Xid \\(.*?\\): (\\d+)', line) or -1) in bad_xids
      or search('amdgpu .*(GPU reset begin|device lost from bus)|NVRM: .*fallen off the bus', line)]

  gpu-log:
    params: [now]
    steps:
      - skip: the GPU has no real PCI address to look for in the kernel's log
        if: now.pci == null or machine.backend == 'emulated'
      - call: faults-in-log
        as: lines
      # An Xid's address has no function number, and a partition's is not in the log.
      - let: {faults: "$[line for line in lines if now.pci[:-2] in line]"}
      - assert: {that: len(faults) == 0, message: '$f"the kernel logged: {(faults or [0])[-1]}"'}

  gpu-ecc:
    params: [now]
    steps:
      - call: {procedure: needs, with: {now: $now, figures: [$now.ecc_uncorrected], what: ECC counts}}
      - assert:
          that: now.ecc_uncorrected <= most_ecc_uncorrected
          message: uncorrectable ECC errors
      - when:
          condition: most_ecc_corrected != null
          steps:
            - call:
                procedure: needs
                with: {now: $now, figures: [$now.ecc_corrected], what: corrected ECC errors}
            - assert:
                that: now.ecc_corrected <= most_ecc_corrected
                message: too many corrected ECC errors

  gpu-sram:
    params: [now]
    steps:
      - call: {procedure: needs, with: {now: $now, figures: [$now.sram_uncorrected], what: SRAM errors}}
      - assert:
          that: now.sram_uncorrected <= most_sram_uncorrected
          message: uncorrectable SRAM errors
      - call:
          procedure: needs
          with: {now: $now, figures: [$now.sram_corrected], what: corrected SRAM errors}
      - assert: {that: now.sram_corrected <= most_sram_corrected, message: too many corrected SRAM errors}

  gpu-memory-repair:
    description: A GPU either remaps bad rows of its memory, or retires bad pages.
    params: [now]
    steps:
      - assert: {that: now.repair_failed != true, message: bad memory could not be taken out of use}
      - assert: {that: now.repair_pending != true, message: bad memory is in use until a GPU reset}
      - assert: {that: now.remapped_rows <= most_remapped_rows, message: too many remapped rows}
        if: now.remapped_rows != null
      - assert: {that: now.retired_pages <= most_retired_pages, message: too many retired pages}
        if: now.retired_pages != null
      - assert:
          that: now.retired_pages_uncorrected <= most_retired_pages_uncorrected
          message: too many pages retired for uncorrectable errors
        if: now.retired_pages_uncorrected != null
      - call:
          procedure: needs
          with: {now: $now, figures: [$now.remapped_rows, $now.retired_pages], what: bad memory}
      - call: {procedure: needs, with: {now: $now, figures: [$now.repair_pending], what: pending repairs}}

  pcie-width:
    params: [now]
    steps:
      - let:
          links: $[link for link in now.pcie if link.width and (least_pcie_width or link.max_width)]
          narrow: >-
            $[f"x{link.width} of x{least_pcie_width or link.max_width} at {link.pci}"
            for link in links if link.width < (least_pcie_width or link.max_width)]
      - call: {procedure: needs, with: {now: $now, figures: "$[l.width for l in links]", what: PCIe width}}
      - assert: {that: "narrow == []", message: a PCIe link has lost lanes}

  pcie-errors:
    params: [now]
    steps:
      - call:
          procedure: needs
          with: {now: $now, figures: "$[l.uncorrected_errors for l in now.pcie]", what: PCIe errors}
      - let:
          errors: >-
            $[f"{link.uncorrected_errors} at {link.pci}" for link in now.pcie
            if (link.uncorrected_errors or 0) > most_pcie_uncorrected]
      - assert: {that: "errors == []", message: uncorrectable PCIe errors}

  pcie-replays:
    description: The window is at most a minute, so a link that is within its limit cannot fail.
    params: [now, gpu]
    steps:
      - call: {procedure: needs, with: {now: $now, figures: [$now.pcie_replays], what: PCIe replays}}
      - let:
          rates: $[l.max_width * l.max_gt_per_s for l in now.pcie if l.max_width and l.max_gt_per_s]
      - call: {procedure: needs, with: {now: $now, figures: $rates, what: PCIe speed}}
      - sleep: $replay_window
      - gpu.health: $gpu
        as: later
      - let:
          replays: $(later.pcie_replays - now.pcie_replays)
          allowed_a_minute: $int(-(-6 * rates[0] // 100))  # lanes x GT/s x 0.06, rounded up
      - assert: {that: replays <= allowed_a_minute, message: the PCIe link is replaying packets}

  gpu-fabric:
    description: NVLink or xGMI.
    params: [now, gpu]
    steps:
      - assert: {that: now.fabric_errors == 0, message: uncorrectable errors on a fabric link}
        if: now.fabric_errors != null
      - call: {procedure: needs, with: {now: $now, figures: [$now.fabric_links_up], what: fabric links}}
      - when:
          condition: least_fabric_links != null
          steps:
            - assert: {that: now.fabric_links_up >= least_fabric_links, message: a fabric link is down}
          else:
            - skip: the driver counts only the fabric links that are up; set least_fabric_links
              if: now.fabric_links_down == null
            # Links may be down by design: an H100 NVL uses 12 of its 18, and none with no bridge.
            - repeat:
                for: other
                in: >-
                  $[other for other in machine.gpus if now.fabric_links_down > 0
                  and machine.gpu(other).name == machine.gpu(gpu).name]
                steps:
                  - gpu.health: $other
                    as: sibling
                result: $(sibling.fabric_links_up or 0)
              as: others_up
            - assert:
                that: now.fabric_links_up >= max(others_up + [0])
                message: a fabric link is down, and another GPU of this model has more up
            - skip: >-
                $f"{now.fabric_links_down} fabric links are down, and no GPU of this model has more
                than {now.fabric_links_up} up; if any should, set least_fabric_links"
              if: now.fabric_links_down > 0

  gpu-throttling:
    params: [now]
    steps:
      - call: {procedure: needs, with: {now: $now, figures: [$now.throttling], what: throttling}}
      - let: {reasons: "$[reason for reason in now.throttling if reason in bad_throttling]"}
      - assert: {that: "reasons == []", message: the GPU is throttled}

  gpu-temperature:
    params: [now]
    steps:
      - assert:
          that: now.memory_temperature < now.max_memory_temperature
          message: the GPU's memory is too hot
        if: now.memory_temperature != null and now.max_memory_temperature != null
      - call: {procedure: needs, with: {now: $now, figures: [$now.temperature], what: temperature}}
      - skip: the GPU does not say how hot it may be; set most_temperature
        if: most_temperature == null and now.max_temperature == null
      - assert: {that: now.temperature < now.max_temperature, message: the GPU is too hot}
        if: now.max_temperature != null
      - assert: {that: now.temperature <= most_temperature, message: the GPU is too hot}
        if: most_temperature != null

  gpu-power:
    params: [now]
    steps:
      - call:
          procedure: needs
          with: {now: $now, figures: [$(now.max_watts and now.default_max_watts)], what: power limits}
      - assert:
          that: now.max_watts >= least_power_limit * now.default_max_watts
          message: the GPU's power limit is low

  gpu-memory-in-use:
    params: [now]
    steps:
      - skip: the param most_used_bytes is not set
        if: most_used_bytes == null
      - call: {procedure: needs, with: {now: $now, figures: [$now.used_bytes], what: memory in use}}
      - assert: {that: now.used_bytes <= most_used_bytes, message: something holds the GPU's memory}

  host-log:
    description: The faults of GPUs that the runtime does not list, such as one that fell off the bus.
    steps:
      - call: faults-in-log
        as: lines
      - let:
          cards: $[machine.gpu(gpu).pci[:-2] for gpu in machine.gpus if machine.gpu(gpu).pci]
          faults: $[line for line in lines if not any(card in line for card in cards)]
      - assert: {that: len(faults) == 0, message: '$f"the kernel logged: {(faults or [0])[-1]}"'}

  host-ecc:
    steps:
      - call: {procedure: edac, with: {counter: ue_count, what: uncorrectable, most: 0}}
      - call: {procedure: edac, with: {counter: ce_count, what: corrected, most: $most_host_ecc_corrected}}
        if: most_host_ecc_corrected != null

  edac:
    params: [counter, what, most]
    steps:
      - system.read: $f"/sys/devices/system/edac/mc/mc*/{counter}"
        as: totals
      - skip: the host's ECC counts cannot be read, since no EDAC driver shows them
        if: len(totals) == 0 or null in totals.values()
      - system.read: /sys/devices/system/edac/mc/mc*/*/dimm_*
        as: dimms
      - let:
          errors: $sum(int(text) for text in totals.values())
          places: >-
            $([dimms.get(path[:-len(counter)] + 'label') or path
            for path, text in dimms.items() if path.endswith(counter) and text != '0']
            or [path.split('/')[-2] for path, text in totals.items() if text != '0'])
      - assert: {that: errors <= most, message: '$f"{what} errors in host memory at {places}"'}

  infiniband:
    steps:
      - system.read: /sys/class/infiniband/*/ports/*/link_layer
        as: layers
      - system.read: /sys/class/infiniband/*/ports/*/*state
        as: states
      - system.read: /sys/class/infiniband/*/ports/*/counters/link_downed
        as: flaps
      - let:
          ports: >-
            ${f"{path.split('/')[4]}:{path.split('/')[6]}": path[:-len('link_layer')]
            for path, layer in layers.items() if layer == 'InfiniBand'}
          inactive: >-
            $[name for name, port in ports.items() if states.get(port + 'state') != '4: ACTIVE']
          active: $(len(ports) - len(inactive))
          cabled: >-
            $[name for name in inactive if states.get(ports[name] + 'phys_state') == '5: LinkUp']
          flapping: >-
            $[name for name, port in ports.items()
            if int(flaps.get(port + 'counters/link_downed') or 0) > most_link_flaps]
      - assert: {that: "flapping == []", message: an InfiniBand link keeps going down}
      - when:
          condition: infiniband_ports != null
          steps:
            - assert:
                that: active == infiniband_ports
                message: '$f"the wrong number of InfiniBand ports is active; {inactive} are not"'
          else:
            - assert: {that: "cabled == []", message: an InfiniBand port has a link but is not active}
            - skip: no InfiniBand port is active; if any should be, set infiniband_ports
              if: active == 0
      - skip: the InfiniBand ports are active, but how often they went down cannot be read
        if: >-
          any(flaps.get(port + 'counters/link_downed') == null
          for name, port in ports.items() if name not in inactive)
