apiVersion: apps/v1
kind: Deployment
metadata:
  name: fusegate
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    spec:
      # The longest drain takes 85 s. It goes on serving for the first 10, so no preStop hook is needed.
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      # Otherwise the Service's name would have Kubernetes set FUSEGATE_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: fusegate }
      containers:
        - name: fusegate
          image: fusegate:0.1.0
          envFrom:
            - secretRef: { name: fusegate }
          ports:
            - { name: http, containerPort: 8787 }
          # Migrations run at start, and until they are done every path is 503.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          # Not /readyz: that fails while a store is away, which no restart would mend.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          # Workers are put to sleep at 70% of the memory limit, so all of it is requested.
          resources:
            requests: { cpu: 1, memory: 4Gi, ephemeral-storage: 5Gi }
            limits: { cpu: 4, memory: 4Gi, ephemeral-storage: 8Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: snapshots, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: snapshots
          emptyDir: { sizeLimit: 5Gi }
        - name: tmp
          emptyDir: { sizeLimit: 1Gi }
