# Three nodes and a load balancer on one machine, at http://127.0.0.1:7700. See docs/install.md.
name: tocsin

x-node: &node
  image: tocsin
  pull_policy: never
  env_file: .env
  restart: unless-stopped
  stop_grace_period: 20s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    nofile: 131072

x-settings: &settings
  TOCSIN_CLUSTER_SECRET: ${TOCSIN_CLUSTER_SECRET:?Put it in .env beside this file}
  TOCSIN_ADMIN_TOKEN: ${TOCSIN_ADMIN_TOKEN:?Put it in .env beside this file}
  # For Prometheus, put TOCSIN_METRICS_TOKEN in .env too. Without it, only the operator's token reads /metrics.
  TOCSIN_JOIN: node1,node2,node3
  TOCSIN_DRAIN: 2s
  # The nodes share this machine's cores.
  TOCSIN_LOOPS: "0"
  # No node publishes a port, so only the balancer reaches them from these.
  TOCSIN_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16

services:
  node1:
    <<: *node
    environment:
      <<: *settings
      TOCSIN_NODE: node1
      TOCSIN_ADVERTISE: node1
    volumes: ["node1:/var/lib/tocsin"]
  node2:
    <<: *node
    environment:
      <<: *settings
      TOCSIN_NODE: node2
      TOCSIN_ADVERTISE: node2
    volumes: ["node2:/var/lib/tocsin"]
  node3:
    <<: *node
    environment:
      <<: *settings
      TOCSIN_NODE: node3
      TOCSIN_ADVERTISE: node3
    volumes: ["node3:/var/lib/tocsin"]
  balancer:
    image: haproxy:2.8
    restart: unless-stopped
    depends_on: [node1, node2, node3]
    ports: ["127.0.0.1:7700:7700"]
    environment:
      LISTEN: ":7700"
      FRONT_PROXY: ${FRONT_PROXY:-0.0.0.0/32}
      NODE1: node1:7700
      NODE2: node2:7700
      NODE3: node3:7700
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]

volumes:
  node1:
  node2:
  node3:
