// The suite's servers listen on every address. Preloaded, this keeps them on loopback.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  if (typeof port !== "number" || typeof rest[0] === "string") return listen.call(this, port, ...rest);
  // With a host, `listen` binds later, and the suite reads the port at once.
  if (rest[0]) this.once("listening", rest[0]);
  this._listen2("127.0.0.1", port, 4);
  return this;
};
