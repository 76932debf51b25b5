apiVersion: apps/v1
kind: Deployment
metadata:
  name: firth-service
spec:
  # No `replicas`: the autoscaler owns that number.
  selector:
    matchLabels:
      app.kubernetes.io/name: firth-service
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: firth-service
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named `firth` would otherwise set FIRTH_PORT
      terminationGracePeriodSeconds: 315 # the pause below, the deadline and a little more
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: firth-service
      containers:
        - name: firth-service
          image: firth-service
          ports:
            - name: http
              containerPort: 8000
          env:
            - name: FIRTH_API_KEYS
              valueFrom:
                secretKeyRef:
                  name: firth-service
                  key: api-keys
            - name: FIRTH_MODELS_DIR
              value: /models
            - name: FIRTH_CPUS
              valueFrom:
                resourceFieldRef:
                  resource: requests.cpu
          resources:
            requests:
              cpu: "2"
              memory: 8Gi
            limits:
              cpu: "3" # a core more than fits use, so that they never get scores throttled
              memory: 8Gi
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 2
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"] # keep serving until the Service has stopped sending
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            - name: models
              mountPath: /models
              readOnly: true
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 10Gi
        - name: models
          configMap:
            name: firth-models
            optional: true
