# A Dask cluster for the Dask Kubernetes operator, with footage and results on S3. See docs/cluster.md.
# Put your own registry's image in, and AWS_* settings in the secret `mmtrack-s3`. From a pod labelled app=mmtrack:
#   mmtrack run s3://bucket/north --out s3://bucket/north-results --scheduler tcp://mmtrack-scheduler:8786
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: mmtrack
spec:
  scheduler:
    metadata:
      labels: { app: mmtrack }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000 }
      containers:
        - name: scheduler
          image: registry.example/mmtrack:0.1.0
          args: [dask, scheduler, --port, "8786", --no-dashboard]
          ports:
            - { name: tcp-comm, containerPort: 8786, protocol: TCP }
            - { name: http-dashboard, containerPort: 8787, protocol: TCP }
          readinessProbe:
            httpGet: { port: http-dashboard, path: /health }
          resources:
            requests: { cpu: "1", memory: 1Gi }
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: mmtrack
        dask.org/component: scheduler
      ports:
        - { name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP }
        - { name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP }
  worker:
    replicas: 8
    metadata:
      labels: { app: mmtrack }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000 }
      containers:
        - name: worker
          image: registry.example/mmtrack:0.1.0
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1", --memory-limit, "0", --no-dashboard]
          envFrom:
            - secretRef: { name: mmtrack-s3 }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 2Gi }
---
# Whoever reaches a Dask port can run code there. Only mmtrack's own pods and the operator may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mmtrack
spec:
  podSelector:
    matchLabels: { dask.org/cluster-name: mmtrack }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app: mmtrack }
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: dask-operator }
