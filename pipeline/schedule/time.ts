/** Like `2027-03-14 03:00:00 Europe/Berlin`. Swedish writes dates in that order. */
export const localTime = (date: Date, timeZone: string): string =>
  `${date.toLocaleString("sv", { timeZone })} ${timeZone}`;
