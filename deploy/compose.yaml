# Two replicas behind nginx, on http://127.0.0.1:8000:
#   FIRTH_API_KEYS=choose-a-key docker compose -f deploy/compose.yaml up --build
name: firth

services:
  firth:
    build: ..
    image: firth-service:0.2.0
    environment:
      FIRTH_API_KEYS: ${FIRTH_API_KEYS:?set FIRTH_API_KEYS to one or more keys}
      FIRTH_MODELS_DIR: /models
    volumes:
      - ${MODELS:-./models}:/models:ro
      - /tmp # on disk, not in memory: large bodies wait here
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 310s # the deadline and a little more
    deploy:
      replicas: 2
      resources:
        limits:
          cpus: "2"
          memory: 8G

  proxy:
    image: nginx:1.28-alpine
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    restart: unless-stopped
    # It is stopped before the replicas, so it too must let the requests in flight finish.
    stop_signal: SIGQUIT
    stop_grace_period: 310s
    depends_on:
      firth:
        condition: service_healthy
        restart: true # nginx looks the replicas up only when it starts
