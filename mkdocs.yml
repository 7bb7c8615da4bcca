site_name: Casekeep
site_description: The system of record for long-running work done by AI agents.
site_dir: build/site
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

# The site loads nothing from another host.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: indigo}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: indigo}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - index.md
      - concepts.md
      - Tutorials:
          - Agent developer: tutorials/agent-developer.md
          - Agent developer, with curl: tutorials/refund.md
          - Reviewer: tutorials/reviewer.md
          - Privacy staff: tutorials/privacy-staff.md
          - Manager: tutorials/manager.md
          - Administrator: tutorials/administrator.md
  - Agent developers:
      - Choose a way in: [gateway.md, frameworks.md, client.md, typescript.md, mcp.md, api.md]
      - LangGraph: [langgraph.md, guarded-tools.md, langgraph-store.md]
      - Long-running work: [brief.md, sources.md, waiting-and-undoing.md, waking.md]
      - Before going live: [testing-agents.md, importing-transcripts.md]
  - Privacy staff:
      - Requests: [taking-requests.md, privacy.md, records.md]
      - Every day: [discovery.md, retention.md, outside-copies.md, accountability.md]
  - Reviewers and managers:
      - Reviewers: [reviewing.md, questions.md, reconciling.md, outages.md, case-files.md, notices.md]
      - Managers: [managers.md, team.md, audits.md]
  - Administrators:
      - Set up: [running.md, admin.md, connectors.md, callbacks.md]
      - Policy: [policy.md, simulation.md, policy-files.md]
      - Production: [deploying.md, sign-in.md, monitoring.md, backup.md, keys.md, upgrading.md]
  - Reference:
      - reference/commands.md
      - settings.md
      - reference/routes.md
      - reference/errors.md
      - reference/limits.md
      - reference/client.md
      - reference/connector-settings.md
      - compatibility.md
      - CHANGELOG.md
  - Background: [threat-model.md, testing.md, comparison.md, performance.md, architecture.md, pages.md]
