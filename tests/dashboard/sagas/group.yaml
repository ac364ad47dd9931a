saga: group
steps:
  - {name: rooms, action: hotels.hold, compensation: hotels.release, each: "${input.guests}"}
  - {name: pay, action: cards.charge, pivot: true}
