# Tocsin's settings. "tocsin serve --help" lists them all. After a change: systemctl restart tocsin
# As it stands, this runs one node that only this machine can reach.

data: /var/lib/tocsin

# Where clients connect, and the address that they use, which is the same for all nodes.
#listen: 0.0.0.0:7700
#public-url: https://alerts.example.com

# For a cluster, give every machine these three lines, and open port 7701 between the machines.
# Make the secret once, with: openssl rand -hex 32
#peer-listen: 0.0.0.0:7701
#join: [a.internal, b.internal, c.internal]
#cluster-secret-file: /etc/tocsin/cluster-secret

# This node's own. The name is fixed at the first start, and is otherwise made from the host name.
# Peers are told the first IPv4 address unless you give another. Copies are spread over zones.
#node: a
#advertise: a.internal
#zone: rack1

# HTTPS. The user tocsin must be able to read both files. A renewal needs no restart.
#tls-cert: /etc/tocsin/fullchain.pem
#tls-key: /etc/tocsin/privkey.pem

# Behind a load balancer: its address, and how long it takes to notice that a stopping node fails /readyz.
#trusted-proxies: [10.0.0.5]
#drain: 5s

# Refuse a write, rather than take it with one copy while the other replicas are down.
#min-copies: 2

# Where webhook devices may point, and whom browsers' push services may write to.
#push-allow: [hooks.internal:8080]
#push-contact: mailto:ops@example.com

# The token with which Prometheus reads /metrics. Without it, only the operator's token does.
#metrics-token-file: /etc/tocsin/metrics-token

# Where the cluster reports its own troubles, as USER/TOPIC.
#operator-topic: ops/cluster
