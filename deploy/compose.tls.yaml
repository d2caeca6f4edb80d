# Mutual TLS between the scheduler, the workers and the notebook.
#   deploy/make-certificates.sh deploy/tls
#   docker compose -f deploy/compose.yaml -f deploy/compose.tls.yaml up --build
x-tls: &tls
  environment:
    DASK_SCHEDULER_ADDRESS: tls://scheduler:8786
    DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
    DASK_DISTRIBUTED__COMM__DEFAULT_SCHEME: tls
    DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /tls/ca.pem
    DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /tls/member.pem
    DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /tls/member.pem
    DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /tls/member.pem
  volumes:
    - ./tls:/tls:ro

services:
  scheduler: *tls
  worker: *tls
  jupyter: *tls
