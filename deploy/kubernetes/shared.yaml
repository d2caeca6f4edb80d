# What both cluster.yaml and job.yaml need. Apply it first.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: metadask-data
spec:
  # Every worker writes the store. The storage class must share file locks between nodes, as NFSv4
  # and CephFS do.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
---
# Whoever reaches a scheduler or a worker can run code on it, so only this namespace may. The
# operator needs the scheduler too, to scale down.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: metadask
spec:
  podSelector:
    matchExpressions:
      - {key: dask.org/component, operator: In, values: [scheduler, worker]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
