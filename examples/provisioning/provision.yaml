# A server for a tenant. A large one needs approval, and each tenant gets one at a time.
saga: provision
lock: tenant-${input.tenant}
notify: tenants.announce
steps:
  - name: approval
    signal: reviewed
    when: ${input.cores > 8}
    timeout: 2d
    label: Waiting for approval
  - name: volume
    action: volumes.create
    compensation: resources.delete
    require: ${input.cores <= 8 || steps.approval.approved}
  - name: server
    action: servers.boot
    compensation: resources.delete
    timeout: 1s # Booting takes longer, but the handler extends this for as long as it is alive.
    label: Booting your server
  - name: publish
    action: dns.publish
    pivot: true
output: {host: "${steps.publish.host}"}
