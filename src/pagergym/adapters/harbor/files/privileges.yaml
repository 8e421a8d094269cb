    # It makes sandboxes, with namespaces, mounts and cgroups of their own.
    privileged: true
    cgroup: host
    volumes: ["/sys/fs/cgroup:/sys/fs/cgroup:rw"]
