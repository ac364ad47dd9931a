# Moves money between two accounts, as if they were at different banks.
saga: transfer
steps:
  - name: debit
    action: bank.debit
    compensation: bank.refund # Runs if the transfer cannot go on.
    input: {account: "${input.from}", cents: "${input.cents}"}
  - name: credit
    action: bank.credit
    pivot: true # Once this has succeeded, nothing is undone.
    input: {account: "${input.to}", cents: "${input.cents}"}
