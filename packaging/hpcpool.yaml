# The settings of hpcpool.service. Fill in the six that are required, then:
#
#   sudo -u hpcpool hpcpool doctor --config /etc/hpcpool/hpcpool.yaml
#   sudo systemctl enable --now hpcpool
#
# /usr/share/doc/hpcpool has every key in docs/configuration.md, and several
# pools in examples/site.yaml. To borrow from Kubernetes, see docs/kubernetes.md.

#mesos: [mesos1.example.com, mesos2.example.com, mesos3.example.com]
#headnode: head1.example.com
#ssl_thumbprint: 0123456789ABCDEF0123456789ABCDEF01234567
#client_cert: client.pem # Beside this file, with owner root:hpcpool and mode 0640.

# These two are paths on the borrowed machines.
#script_path: 'C:\Program Files\hpcpool\hpcpack-node.ps1'
#setup_path: '\\head1\REMINST\setup.exe'

# The unit sets the same directory. It is here so that doctor and teardown find it.
state_dir: /var/lib/hpcpool
