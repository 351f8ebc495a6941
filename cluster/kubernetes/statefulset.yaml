apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tocsin
spec:
  serviceName: tocsin-peers
  replicas: 3
  # A new cluster waits for all three nodes, so they must start together. Updates still go one at a time.
  podManagementPolicy: Parallel
  # Lets a restarted node catch up before the next one stops.
  minReadySeconds: 15
  selector:
    matchLabels:
      app.kubernetes.io/name: tocsin
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tocsin
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The drain, and then up to 10 s for requests, pushes and forwarded metrics.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 7700
        runAsGroup: 7700
        fsGroup: 7700
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: tocsin
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          # DoNotSchedule would leave the pods pending where machines have no zone.
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tocsin
      containers:
        - name: tocsin
          image: tocsin
          ports:
            - name: http
              containerPort: 7700
            - name: peers
              containerPort: 7701
          envFrom:
            # It holds the cluster secret, the operator's token and the token for /metrics, and may hold any other setting.
            - secretRef:
                name: tocsin
          env:
            - name: TOCSIN_NODE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            # Kubernetes copies this label from the machine from version 1.35 on. Before that, the zone is empty.
            - name: TOCSIN_ZONE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['topology.kubernetes.io/zone']
            - name: TOCSIN_ADVERTISE
              value: $(TOCSIN_NODE).tocsin-peers
            # The service's own name omits a pod that is down, and empty pods would take themselves for a new cluster.
            - name: TOCSIN_JOIN
              value: tocsin-0.tocsin-peers,tocsin-1.tocsin-peers,tocsin-2.tocsin-peers
            - name: TOCSIN_DRAIN
              value: 10s
            # The default counts the machine's cores, and not the pod's share.
            - name: TOCSIN_LOOPS
              value: "0"
            - name: TOCSIN_LOG_FORMAT
              value: json
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests:
              cpu: 250m
              memory: 256Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /var/lib/tocsin
            - name: temporary
              mountPath: /tmp
      volumes:
        - name: temporary
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
