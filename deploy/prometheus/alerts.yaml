# These need only the hubs' /metrics, scraped as the job "viewtally".
groups:
  - name: viewtally
    rules:
      - alert: ViewtallyHubDown
        expr: up{job="viewtally"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Hub {{ $labels.instance }} does not answer; agents buffer until it is back.
      - alert: ViewtallyDataDamaged
        expr: viewtally_hub_alerts{kind="data_damaged"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Stored data is damaged; run "viewtally verify --repair".
      - alert: ViewtallyStoreFilling
        expr: viewtally_hub_alerts{kind="store_filling"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Hub {{ $labels.instance }} is running out of room.
      - alert: ViewtallyRecountFailing
        expr: viewtally_hub_alerts{kind="recount_failing"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Recounts fail, so new views stay estimates; see "viewtally status".
      - alert: ViewtallyHubBehind
        expr: viewtally_hub_unread_messages > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Hub {{ $labels.instance }} is not keeping up with its agents.
      - alert: ViewtallyAgentSilent
        expr: time() - max by (agent) (viewtally_hub_agent_last_seen_timestamp_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: Agent {{ $labels.agent }} is silent, so its newest views are missing.
      - alert: ViewtallySpoolFilling
        expr: viewtally_hub_agent_spool_bytes / viewtally_hub_agent_spool_max_bytes > 0.8 and viewtally_hub_agent_backlog_events > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The spool of agent {{ $labels.agent }} is nearly full.
      - alert: ViewtallyAgentWarning
        expr: viewtally_hub_agent_warnings > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Agent {{ $labels.agent }} has a warning; see "viewtally status".
