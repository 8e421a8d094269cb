# Servers for a trainer in the same cluster. This has not been run on a cluster.
# First: kubectl create secret generic pagergym --from-literal token=$(openssl rand -hex 16)
apiVersion: v1
kind: Service
metadata: { name: pagergym }
spec:
  clusterIP: None # each pod gets a name: pagergym-0.pagergym, pagergym-1.pagergym
  selector: { app: pagergym }
  ports: [{ port: 8000 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: pagergym }
spec:
  serviceName: pagergym
  replicas: 2
  selector:
    matchLabels: { app: pagergym }
  template:
    metadata:
      labels: { app: pagergym }
    spec:
      automountServiceAccountToken: false
      containers:
        - name: pagergym
          image: REGISTRY/pagergym
          args: [serve, --host, 0.0.0.0, --max-episodes, "32"]
          env:
            - name: PAGERGYM_TOKEN
              valueFrom:
                secretKeyRef: { name: pagergym, key: token }
          securityContext: { privileged: true } # nothing less makes a pod's cgroups writable
          resources:
            requests: { cpu: "8", memory: 16Gi }
          readinessProbe:
            httpGet: { path: /health, port: 8000 }
