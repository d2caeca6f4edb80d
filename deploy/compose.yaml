# A scheduler, workers and JupyterLab around one volume.
#   docker compose -f deploy/compose.yaml up --build --scale worker=8
# Whoever reaches the scheduler can run code on it, so its port is not published.
name: metadask

x-common: &common
  image: metadask
  pull_policy: never
  init: true
  environment:
    DASK_SCHEDULER_ADDRESS: tcp://scheduler:8786
  volumes:
    - data:/data

services:
  scheduler:
    <<: *common
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [dask, scheduler, --port, "8786", --dashboard-address, ":8787"]
    ports:
      - 127.0.0.1:8787:8787

  worker:
    <<: *common
    command: [dask, worker, --nworkers, "1", --nthreads, "1", --memory-limit, 2GiB]
    depends_on: [scheduler]
    restart: unless-stopped
    deploy:
      replicas: 2

  # The address with its token is in `docker compose logs jupyter`.
  jupyter:
    <<: *common
    command: [jupyter, lab, --ip, 0.0.0.0, --port, "8888", --no-browser]
    depends_on: [scheduler]
    ports:
      - 127.0.0.1:8888:8888

volumes:
  data:
