# A sample for plans/acceptance.yaml: one socket in four nodes, with four MI250X (eight GPUs).
#   planrunner run plans/acceptance.yaml --params plans/params/mi250x.yaml
# Take least_gb_per_s from a good node of your own: about 90% of what it measures.
gpus: 8
memory_nodes: 4
least_memory_per_node: 120GiB
least_gb_per_s: 20
least_runtime_version: 6.0
# least_rocm_version: 6.3.3
