saga: trip
steps:
  - {name: flights, action: flights.hold, compensation: flights.release, label: Holding your seats}
  - {name: hotel, action: hotels.hold, compensation: hotels.release, after: []}
  - {name: car, action: cars.hold, compensation: cars.release, after: [hotel], retry: {attempts: 3, backoff: 100ms}}
  - {name: pay, action: cards.charge, pivot: true, after: [flights, car], retry: {backoff: 1h}}
  - {name: tickets, action: flights.issue}
