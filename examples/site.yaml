# A site with three pools. Put your own names, thumbprint and certificate in it, then:
#
#   hpcpool check-config site.yaml
#   hpcpool run --config site.yaml
#
# docs/configuration.md lists every key.

mesos: [mesos1.example.com, mesos2.example.com, mesos3.example.com]
headnode: head1.example.com
ssl_thumbprint: 0123456789ABCDEF0123456789ABCDEF01234567
client_cert: client.pem # Relative to this file.

# Pool settings out here are defaults for every pool. These two are paths on the
# nodes. Write Windows paths in single quotes or none, never in double quotes.
script_path: 'C:\Program Files\hpcpool\hpcpack-node.ps1'
setup_path: '\\head1\REMINST\setup.exe'
idle_timeout: 5m

pools:
  # Jobs that name no node group.
  - name: general
    max_nodes: 200
    spare_nodes: 2
    constraint:
      - rack!=r7
    schedules:
      - name: working-day
        start: "30 6 * * MON-FRI"
        end: "0 19 * * *"
        time_zone: Europe/Berlin
        min_nodes: 10
      # The lender needs its machines for the nightly batch.
      - name: lender-peak
        start: "0 1 * * *"
        duration: 3h
        time_zone: Europe/Berlin
        max_nodes: 0

  - name: render
    node_group: Render
    priority: 10
    min_gpus: 1
    min_memory: 64GB
    max_nodes: 16

  - name: mpi
    node_group: MPI
    os: linux
    script_path: https://files.example.com/hpcpack-node.sh
    setup_path: /opt/hpcpack/setup.py
    constraint:
      - fabric=infiniband|roce
    all_or_nothing: true
    max_cores: 4096
