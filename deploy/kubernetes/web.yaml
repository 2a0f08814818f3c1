# A web server with the agent as its sidecar (Kubernetes 1.29 or later).
# Each pod needs an invite under its own name:
#
#   for pod in web-0 web-1; do
#     kubectl exec viewtally-hub-0 -- viewtally invite $pod > $pod.invite
#   done
#   kubectl create secret generic viewtally-invites --from-file=web-0.invite --from-file=web-1.invite
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  default.conf: |
    server {
        listen 8080;
        root /usr/share/nginx/html;
        access_log /var/log/videos/access.log combined;
    }
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  serviceName: web
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # It starts before nginx and stops after it.
        - name: agent
          image: viewtally
          restartPolicy: Always
          args: [agent, --invite, /etc/viewtally/$(POD).invite, --log-json, /var/log/videos/access.log]
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: invites, mountPath: /etc/viewtally, readOnly: true}
            - {name: logs, mountPath: /var/log/videos, readOnly: true}
            - {name: spool, mountPath: /var/lib/viewtally}
      containers:
        - name: nginx
          image: nginxinc/nginx-unprivileged:stable
          ports:
            - {name: http, containerPort: 8080}
          securityContext: *confined
          volumeMounts:
            - {name: config, mountPath: /etc/nginx/conf.d, readOnly: true}
            - {name: logs, mountPath: /var/log/videos}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: invites
          secret: {secretName: viewtally-invites, defaultMode: 0440}
        - name: config
          configMap: {name: web}
        - name: tmp
          emptyDir: {}
  # The log and the spool outlive the pod, so no view goes with it.
  volumeClaimTemplates:
    - metadata: {name: logs}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
    - metadata: {name: spool}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
