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
  # File by file, as only its owner may enter the folder, and the image's user may be another.
  secrets:
    - {source: authority, target: /tls/ca.pem}
    - {source: member, target: /tls/member.pem}

services:
  scheduler: *tls
  worker: *tls
  jupyter: *tls

secrets:
  authority: {file: ./tls/ca.pem}
  member: {file: ./tls/member.pem}
