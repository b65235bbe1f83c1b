# A sample for plans/acceptance.yaml: one socket in four nodes, with four MI250X (eight GPUs).
#   planrunner run plans/acceptance.yaml --params plans/params/mi250x.yaml
# Take least_gb_per_s from a good node of your own: about 90% of what it measures.
gpus: 8
gpu_name: MI250X
least_gpu_memory: 63GiB
gpu_nodes:  # Each GPU's PCI address and node, as `planrunner topology` prints them.
  0000:c1:00.0: 3
  0000:c6:00.0: 3
  0000:c9:00.0: 1
  0000:ce:00.0: 1
  0000:d1:00.0: 0
  0000:d6:00.0: 0
  0000:d9:00.0: 2
  0000:de:00.0: 2
cpus: 128
memory_nodes: 4
least_memory_per_node: 120GiB
least_gb_per_s: 20
least_runtime_version: 6.0
least_driver_version: 6.3.6
# least_rocm_version: 6.3.3

# These are health.yaml's, which acceptance.yaml imports.
least_fabric_links: 6
most_used_bytes: 4GiB
infiniband_ports: 0
