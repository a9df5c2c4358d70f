# The controller's settings. docs/configuration.md lists them all.
lender: kubernetes
head_type: slurm
head_token_file: /etc/hpcpool-slurm/token
pod_template: pod.yaml

# Change these to your site's.
head_url: https://head.example:6820
headnode: head.example
image: registry.example/hpcpool-slurm-node
partition: burst
max_nodes: 2
