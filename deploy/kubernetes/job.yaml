# One study on a cluster of its own, which the Dask operator removes when the study is complete.
apiVersion: v1
kind: ConfigMap
metadata:
  name: metadask-study
data:
  study.toml: |
    universe = "gaussian-banana"
    classifiers = ["nearest_mean", "1nn"]
    n_datasets = 200
    n_train = [20, 50]
---
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: metadask-study
spec:
  cluster:
    spec:
      worker:
        replicas: 4
        spec:
          securityContext: &user {runAsNonRoot: true, fsGroup: 1000}
          volumes:
            - &volume
              name: data
              persistentVolumeClaim: {claimName: metadask-data}
          containers:
            - name: worker
              image: &image metadask:0.1.0  # Your registry's name for the image of deploy/Dockerfile.
              # The operator sets DASK_SCHEDULER_ADDRESS and DASK_WORKER_NAME.
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --memory-limit, 2GiB]
              # Kubernetes kills the whole container at its limit. The room above --memory-limit
              # lets the worker notice a greedy estimator first, and fail only that cell.
              resources:
                requests: {cpu: "1", memory: 3Gi}
                limits: {memory: 5Gi}
              volumeMounts:
                - &mount {name: data, mountPath: /data}
      scheduler:
        spec:
          securityContext: *user
          containers:
            - name: scheduler
              image: *image
              args: [dask, scheduler, --port, "8786", --dashboard-address, ":8787"]
              resources:
                requests: {cpu: "1", memory: 1Gi}
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
                - {name: http-dashboard, containerPort: 8787, protocol: TCP}
              readinessProbe:
                httpGet: {port: http-dashboard, path: /health}
                periodSeconds: 5
              livenessProbe:
                httpGet: {port: http-dashboard, path: /health}
                initialDelaySeconds: 30
                periodSeconds: 20
                timeoutSeconds: 10
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: metadask-study
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
  job:
    spec:
      # A restart resumes from the store. Use Never while trying out a new study file.
      restartPolicy: OnFailure
      securityContext: *user
      volumes:
        - *volume
        - name: study
          configMap: {name: metadask-study}
      containers:
        - name: job
          image: *image
          args: [metadask, run, /study/study.toml, --store, /data/study.zarr]
          volumeMounts:
            - *mount
            - {name: study, mountPath: /study, readOnly: true}
