# Three NATS nodes, two hubs, and nginx with an agent.
#
#   (umask 077; sh passwords.sh > .env) && docker compose up -d --build
#   curl -o /dev/null http://127.0.0.1:8080/intro.mp4    # any file in ./videos
#   docker compose exec hub1 viewtally top
#
# NATS has no TLS here, so its ports are not published.
name: viewtally

x-node: &node
  image: nats:2
  command: [--config, /etc/viewtally/cluster.conf]
  restart: unless-stopped
x-node-environment: &node-environment
  NATS_LISTEN: '"0.0.0.0:4222"'
  NATS_CLUSTER_LISTEN: '"0.0.0.0:6222"'
  NATS_STORE: /data
  NATS_ROUTES: >-
    ["nats://route:${ROUTE_PASSWORD}@nats1:6222", "nats://route:${ROUTE_PASSWORD}@nats2:6222", "nats://route:${ROUTE_PASSWORD}@nats3:6222"]
  ROUTE_PASSWORD: ${ROUTE_PASSWORD:?make .env with passwords.sh}
  SYSTEM_PASSWORD: ${SYSTEM_PASSWORD:?}
  HUB_PASSWORD: ${HUB_PASSWORD:?}
  ADMIN_PASSWORD: ${ADMIN_PASSWORD:?}
  READER_PASSWORD: ${READER_PASSWORD:?}
  EDGE1_PASSWORD: ${EDGE1_PASSWORD:?}

x-viewtally: &viewtally
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
x-hub: &hub
  <<: *viewtally
  command: [hub, --nats, "nats://nats1:4222,nats://nats2:4222,nats://nats3:4222", --nats-user, hub, --http, "0.0.0.0:8280"]
  environment:
    VIEWTALLY_NATS_PASSWORD: ${HUB_PASSWORD:?}
  depends_on: [nats1, nats2, nats3]
  stop_grace_period: 30s
  healthcheck: {test: [CMD, viewtally, status], interval: 5s, start_period: 1m}

services:
  nats1:
    <<: *node
    environment: {<<: *node-environment, NATS_NAME: nats1}
    volumes: ["../nats:/etc/viewtally:ro", "nats1:/data"]
  nats2:
    <<: *node
    environment: {<<: *node-environment, NATS_NAME: nats2}
    volumes: ["../nats:/etc/viewtally:ro", "nats2:/data"]
  nats3:
    <<: *node
    environment: {<<: *node-environment, NATS_NAME: nats3}
    volumes: ["../nats:/etc/viewtally:ro", "nats3:/data"]

  hub1:
    <<: *hub
    volumes: ["hub1:/var/lib/viewtally/hub"]
  hub2:
    <<: *hub
    volumes: ["hub2:/var/lib/viewtally/hub"]

  # Writes the agent's invite, and exits.
  invite:
    <<: *viewtally
    command: [invite, edge1, --replace, --nats-user, edge1, --out, /var/lib/viewtally/agent/edge1.invite]
    environment:
      VIEWTALLY_NATS_PASSWORD: ${EDGE1_PASSWORD:?}
    volumes: ["hub1:/var/lib/viewtally/hub:ro", "agent:/var/lib/viewtally/agent"]
    depends_on: {hub1: {condition: service_healthy}}
    restart: "no"

  nginx:
    image: nginx:stable
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro", "./videos:/srv/videos:ro", "logs:/var/log/videos"]
    restart: unless-stopped
  agent:
    <<: *viewtally
    command: [agent, --invite, /var/lib/viewtally/agent/edge1.invite, /var/log/videos/access.log]
    volumes: ["agent:/var/lib/viewtally/agent", "logs:/var/log/videos:ro"]
    depends_on: {invite: {condition: service_completed_successfully}, nginx: {condition: service_started}}

volumes: {nats1: {}, nats2: {}, nats3: {}, hub1: {}, hub2: {}, agent: {}, logs: {}}
