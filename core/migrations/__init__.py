from core.db import migration_state

migration_state.install()
