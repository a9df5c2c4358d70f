# A Slurm node. From the top of a clone:
#
#   docker build -f packaging/kubernetes/node/Dockerfile -t REGISTRY/hpcpool-slurm-node .
#
# slurmd must not be newer than slurmctld. Debian 13 has 24.11, and --build-arg DEBIAN=12 gives 22.05.
ARG DEBIAN=13
FROM docker.io/library/debian:${DEBIAN}-slim
# Add here the users, the MPI library and the programs that jobs need.
# The package makes a munge key, which must not travel in an image.
RUN apt-get update \
    && apt-get install -y --no-install-recommends slurmd slurm-client munge \
    && rm -rf /var/lib/apt/lists/* /etc/munge/munge.key
COPY scripts/slurm-node.sh packaging/kubernetes/node/entrypoint.sh /opt/hpcpool/
# A clone's modes follow its umask, and the script refuses to be writable by a group.
RUN chmod 755 /opt/hpcpool /opt/hpcpool/*
ENTRYPOINT ["/opt/hpcpool/entrypoint.sh"]
