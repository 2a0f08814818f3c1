apiVersion: v1
kind: Service
metadata: {name: viewtally}
spec:
  selector: {app: viewtally-hub}
  ports:
    - {name: nats, port: 4222}
    - {name: http, port: 8280}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: viewtally-hub}
spec:
  serviceName: viewtally
  # Each hub with an embedded server is a world of its own. More than one takes --nats.
  replicas: 1
  selector:
    matchLabels: {app: viewtally-hub}
  template:
    metadata:
      labels: {app: viewtally-hub}
    spec:
      automountServiceAccountToken: false
      # Service links would set VIEWTALLY_* variables, which the hub reads as settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hub
          image: viewtally
          args: [hub, --listen, "0.0.0.0:4222", --advertise, "viewtally:4222", --http, "0.0.0.0:8280", --log-json]
          ports:
            - {name: nats, containerPort: 4222}
            - {name: http, containerPort: 8280}
          # Not /healthz, which fails on a full disk, while the hub still answers questions.
          readinessProbe:
            exec: {command: [viewtally, status]}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/viewtally}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
