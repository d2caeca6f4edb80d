# A standing cluster for the Dask operator, at tcp://metadask-scheduler:8786.
# Clients need the volume metadask-data at /data too, or a store on S3.
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: metadask
spec:
  worker:
    replicas: 4
    spec:
      securityContext: &user {runAsNonRoot: true, fsGroup: 1000}
      volumes:
        - name: data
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
            - {name: data, mountPath: /data}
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
        dask.org/cluster-name: metadask
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
        - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
